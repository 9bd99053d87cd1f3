"""Trains a small model with DistributedDataParallel over pgshim. Start it either way:

mpiexec -n 2 python examples/ddp.py
torchrun --standalone --nproc-per-node 2 examples/ddp.py
"""

import torch
import torch.distributed as dist
from torch import nn

import pgshim  # noqa: F401 - the import registers the backend

STEPS = 200


def main() -> None:
    dist.init_process_group("pgshim")
    rank = dist.get_rank()
    torch.set_num_threads(1)  # the ranks share the machine's cores

    torch.manual_seed(rank)  # each rank draws its own data; DDP copies rank 0's weights
    network = nn.Sequential(nn.Linear(8, 64), nn.Tanh(), nn.Linear(64, 1))
    model = nn.parallel.DistributedDataParallel(network)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)

    for step in range(STEPS + 1):
        inputs = torch.randn(32, 8)
        loss = nn.functional.mse_loss(model(inputs), inputs.sum(dim=1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        if step % 50 == 0:
            mean_loss = loss.detach()
            dist.all_reduce(mean_loss, dist.ReduceOp.AVG)
            if rank == 0:
                print(f"step {step}: loss {mean_loss:.4f}")

    dist.destroy_process_group()


if __name__ == "__main__":
    main()

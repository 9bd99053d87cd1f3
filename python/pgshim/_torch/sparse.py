"""all_reduce for sparse tensors, which DDP needs for sparse embeddings."""

import math

import torch
from torch import Tensor
from torch.utils.dlpack import to_dlpack

from pgshim._group import ProcessGroup


def allreduce(group: ProcessGroup, tensor: Tensor) -> None:
    """Gather every rank's entries and add them up. Blocks, since their number comes first."""
    own = tensor.detach().coalesce()
    entries = torch.empty(group.size, dtype=torch.int64)
    group.allgather(torch.tensor([own._nnz()]), entries)
    indices = _gather_rows(group, own.indices().T, entries.tolist())
    values = _gather_rows(group, own.values(), entries.tolist())
    total = torch.sparse_coo_tensor(indices.T, values, tensor.shape, check_invariants=True)
    with torch.inference_mode(tensor.is_inference()), torch.no_grad():
        tensor.copy_(total.coalesce())


def _gather_rows(group: ProcessGroup, rows: Tensor, rows_of_rank: list[int]) -> Tensor:
    gathered = rows.new_empty((sum(rows_of_rank), *rows.shape[1:]))
    counts = [count * math.prod(rows.shape[1:]) for count in rows_of_rank]
    group.allgatherv(to_dlpack(rows.contiguous()), to_dlpack(gathered), counts)
    return gathered

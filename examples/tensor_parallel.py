"""Decodes with a Llama model whose matrices are split among the ranks. It needs transformers.

torchrun --standalone --nproc-per-node 2 examples/tensor_parallel.py --compare
"""

import argparse
import copy
import functools
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer

import pgshim  # noqa: F401 - the import registers the backend and the op

AllReduce = Callable[[Tensor], object]  # sums in place


def share(count: int, width: int = 1) -> slice:
    """This rank's part of `count` items, each of which takes `width` rows or columns."""
    rank, size = dist.get_rank(), dist.get_world_size()
    return slice(count * rank // size * width, count * (rank + 1) // size * width)


def split_outputs(linear: nn.Linear, part: slice) -> None:
    """This rank computes some of the outputs."""
    linear.weight = nn.Parameter(linear.weight[part].clone())
    if linear.bias is not None:
        linear.bias = nn.Parameter(linear.bias[part].clone())


def split_inputs(linear: nn.Linear, part: slice, all_reduce: AllReduce) -> None:
    """This rank has some of the inputs, and so one term of each output."""

    def add_terms(module: nn.Module, inputs: object, output: Tensor) -> None:
        all_reduce(output)

    linear.weight = nn.Parameter(linear.weight[:, part].contiguous())
    if dist.get_rank() > 0:
        linear.bias = None
    linear.register_forward_hook(add_terms)


def split_vocabulary(head: nn.Linear, all_reduce: AllReduce) -> None:
    """This rank scores some of the tokens, and a sum gives every rank all scores."""
    tokens = head.out_features
    part = share(tokens)

    def join_scores(module: nn.Module, inputs: object, output: Tensor) -> Tensor:
        scores = nn.functional.pad(output, (part.start, tokens - part.stop))
        all_reduce(scores)
        return scores

    split_outputs(head, part)
    head.register_forward_hook(join_scores)


def split(model: Any, all_reduce: AllReduce) -> Any:
    """Each rank keeps some attention heads and some of each MLP. A layer then needs two sums."""
    config = model.config
    if config.model_type != "llama":
        raise SystemExit(f"this splits models of the type llama, not {config.model_type}")
    groups = config.num_key_value_heads
    if groups < dist.get_world_size():
        raise SystemExit(f"the model has {groups} key-value heads: use at most that many ranks")
    keys = share(groups, config.head_dim)
    queries = share(groups, config.head_dim * config.num_attention_heads // groups)
    neurons = share(config.intermediate_size)

    for layer in model.model.layers:
        split_outputs(layer.self_attn.q_proj, queries)
        split_outputs(layer.self_attn.k_proj, keys)
        split_outputs(layer.self_attn.v_proj, keys)
        split_inputs(layer.self_attn.o_proj, queries, all_reduce)
        split_outputs(layer.mlp.gate_proj, neurons)
        split_outputs(layer.mlp.up_proj, neurons)
        split_inputs(layer.mlp.down_proj, neurons, all_reduce)
    split_vocabulary(model.lm_head, all_reduce)
    return model


@torch.inference_mode()
def decode(model: Any, prompt: Any, count: int) -> tuple[Tensor, float]:
    """Greedily, so that all ranks pick the same tokens. Returns them, and the tokens per second."""
    start = time.perf_counter()
    tokens = model.generate(**prompt, do_sample=False, min_new_tokens=count, max_new_tokens=count)
    return tokens[0], count / (time.perf_counter() - start)


def compare(ours: Any, whole: Any, prompt: Any, count: int, rounds: int) -> None:
    """The contenders take turns. While rank 0 decodes alone, the others sleep in Gloo's barrier."""
    gloo = dist.new_group(backend="gloo")
    on_gloo = split(copy.deepcopy(whole), functools.partial(dist.all_reduce, group=gloo))
    ranks, threads = dist.get_world_size(), torch.get_num_threads()
    contenders = {
        "pgshim": (ours, ranks, threads),
        "gloo": (on_gloo, ranks, threads),
        "one rank": (whole, 1, threads),
        "one rank, all threads": (whole, 1, ranks * threads),
    }
    results: dict[str, list[tuple[Tensor, float]]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, (model, its_ranks, its_threads) in contenders.items():
            if dist.get_rank() < its_ranks:
                torch.set_num_threads(its_threads)
                results[name].append(decode(model, prompt, count))
            dist.barrier(gloo)

    if dist.get_rank() == 0:
        for name, runs in results.items():
            rate = statistics.median(rate for _, rate in runs)
            same = all(tokens.equal(results["one rank"][0][0]) for tokens, _ in runs)
            print(f"{name:22} {rate:7.1f} tokens/s, {'the same' if same else 'another'} text")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="or a path")
    parser.add_argument("--prompt", default="The fastest way to add up numbers on many cores is")
    parser.add_argument("--tokens", type=positive, default=32)
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--compare", action="store_true", help="time Gloo and one rank too")
    parser.add_argument("--rounds", type=positive, default=5, help="of the comparison")
    options = parser.parse_args()

    dist.init_process_group("pgshim")
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    prompt = tokenizer(options.prompt, return_tensors="pt")
    whole = AutoModelForCausalLM.from_pretrained(options.model, dtype=options.dtype)
    model = split(copy.deepcopy(whole) if options.compare else whole, torch.ops.pgshim.all_reduce_)

    dist.barrier()
    tokens, rate = decode(model, prompt, options.tokens)
    if dist.get_rank() == 0:
        print(f"{tokenizer.decode(tokens)}\n({rate:.1f} tokens/s)")
    if options.compare:
        compare(model, whole, prompt, options.tokens, options.rounds)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()

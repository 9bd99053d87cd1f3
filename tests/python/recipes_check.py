"""Runs docs/pytorch-recipes.md on a tiny model, and compares with one process's results."""

import re
import sys

import pytest
import tokenizers
import torch
import transformers

from jobs import HERE, mpiexec, run

ROOT = HERE.parent.parent
WORDS = ["+", "=", *map(str, range(15))]
REPORTED = {"PGSHIM_REPORT": "1", "HF_HUB_OFFLINE": "1"}


@pytest.fixture(scope="module")
def tiny_llama(tmp_path_factory):
    """It has biases, and none of its sizes is a multiple of the number of ranks."""
    directory = tmp_path_factory.mktemp("model")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: i for i, w in enumerate(WORDS)}))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(directory)
    config = transformers.LlamaConfig(
        vocab_size=len(WORDS),
        hidden_size=72,
        intermediate_size=51,
        num_hidden_layers=2,
        num_attention_heads=9,
        num_key_value_heads=3,
        mlp_bias=True,
        eos_token_id=None,
    )
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(config)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    model.save_pretrained(directory)
    return directory


def load(directory):
    return transformers.AutoModelForCausalLM.from_pretrained(directory)


def sums_in_shared_memory(output):
    return sum(map(int, re.findall(r"pg_allreduce +shm +\S+ +(\d+)", output)))


def test_trainer(tiny_llama, tmp_path):
    example = ROOT / "examples/trainer.py", "--model", tiny_llama, "--output", tmp_path / "two"
    output = run([sys.executable, HERE / "torchrun.py", *example], **REPORTED)
    assert sums_in_shared_memory(output) >= 8

    sums = [[a + 2, 0, b + 2, 1, a + b + 2] for a in range(8) for b in range(8)]
    arguments = transformers.TrainingArguments(
        tmp_path, use_cpu=True, per_device_train_batch_size=8, num_train_epochs=1
    )
    alone = load(tiny_llama)
    examples = [{"input_ids": ids, "labels": ids} for ids in sums]
    transformers.Trainer(alone, arguments, train_dataset=examples).train()
    trained = load(tmp_path / "two")
    torch.testing.assert_close(trained.state_dict(), alone.state_dict(), rtol=0, atol=2e-5)
    assert (trained.lm_head.weight - load(tiny_llama).lm_head.weight).abs().max() > 1e-4


def test_accelerate():
    page = (ROOT / "docs/pytorch-recipes.md").read_text()
    (code,) = re.findall(r"## accelerate\n+```python\n(.*?)```", page, re.DOTALL)
    output = run(mpiexec(2, "-c", code), **REPORTED)
    assert "2 ranks on pgshim learned 3.00" in output and sums_in_shared_memory(output) >= 50


def test_tensor_parallel_decoding(tiny_llama):
    options = "--model", tiny_llama, "--prompt", "3 + 4 =", "--compare", "--rounds=1"
    output = run(mpiexec(2, ROOT / "examples/tensor_parallel.py", *options), **REPORTED)
    tokens = load(tiny_llama).generate(torch.tensor([[5, 0, 6, 1]]), max_new_tokens=32)[0]
    assert len(tokens.unique()) > 5 and " ".join(WORDS[token] for token in tokens) in output
    assert output.count("tokens/s, the same text") == 4
    assert sums_in_shared_memory(output) >= 2 * 32 * 5

"""Fine-tunes a language model with Hugging Face's Trainer. It needs transformers and accelerate.

torchrun --standalone --nproc-per-node 2 examples/trainer.py
"""

import argparse

import torch.distributed as dist
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

import pgshim  # noqa: F401 - the import registers the backend


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="or a path")
    parser.add_argument("--output", default="trained", help="the directory for the new model")
    options = parser.parse_args()

    dist.init_process_group("pgshim")  # before TrainingArguments, which would make a Gloo group
    arguments = TrainingArguments(
        options.output,
        use_cpu=True,
        per_device_train_batch_size=4,
        num_train_epochs=1,
        logging_steps=2,
        save_strategy="no",
        ddp_find_unused_parameters=False,
    )

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    sums = [f"{left} + {right} = {left + right}" for left in range(8) for right in range(8)]
    examples = [{"input_ids": ids, "labels": ids} for ids in tokenizer(sums).input_ids]

    model = AutoModelForCausalLM.from_pretrained(options.model)
    trainer = Trainer(model, arguments, train_dataset=examples)
    trainer.train()
    trainer.save_model()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()

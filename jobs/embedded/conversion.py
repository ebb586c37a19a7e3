"""Convert a Llama-shaped safetensors model to GGUF, one tensor at a time and without PyTorch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantisation
from numpy.typing import NDArray
from tqdm import tqdm

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
# Keeps the 32-bit working copy of even the embedding table to a few megabytes.
ROWS_AT_ONCE = 512


def convert(source: Path, target: Path, *, pre_tokenizer: str, quantisation: str) -> None:
    """Write the bfloat16 model in the folder `source` to the file `target`."""
    config = json.loads((source / "config.json").read_bytes())
    architecture = ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _describe_shape(writer, config)
    _describe_tokenizer(writer, json.loads((source / "tokenizer.json").read_bytes()), config, pre_tokenizer)

    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = []
    for original, bits in _read_tensors(source):
        name = names.get_name(original, try_suffixes=[".weight"]) or original
        kind = Quantisation[quantisation]
        if bits.ndim == 1:
            kind = Quantisation.F32
        elif name == "token_embd.weight":  # Also the output layer, where coarse rounding hurts most.
            kind = Quantisation.Q8_0
        shape = gguf.quant_shape_to_byte_shape(bits.shape, kind)
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), int(np.prod(shape)), raw_dtype=kind)
        tensors.append((name, bits, kind))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, bits, kind in tqdm(tensors, desc="Converting", unit="tensor"):
        if name.endswith("attn_q.weight"):
            bits = _interleave(bits, config["num_attention_heads"])
        elif name.endswith("attn_k.weight"):
            bits = _interleave(bits, config["num_key_value_heads"])
        writer.write_tensor_data(_quantise(bits, kind))
    writer.close()


def _describe_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any], pre_tokenizer: str
) -> None:
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    ordered = [tokens[number] for number in range(config["vocab_size"])]
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list([text for text, _ in ordered])
    writer.add_token_types([kind for _, kind in ordered])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _read_tensors(source: Path) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    """NumPy has no bfloat16, which rules out the safetensors library, so values come as their raw bits."""
    for path in sorted(source.glob("*.safetensors")):
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            start = file.tell()
        header.pop("__metadata__", None)
        for name, entry in header.items():
            if entry["dtype"] != "BF16":
                raise ValueError(f"{name} is stored as {entry['dtype']}, not BF16")
            offset = start + entry["data_offsets"][0]
            yield name, np.memmap(path, np.uint16, "r", offset, tuple(entry["shape"]))


def _interleave(bits: NDArray[np.uint16], heads: int) -> NDArray[np.uint16]:
    """Transformers rotates the two halves of each head against each other; llama.cpp rotates neighbours."""
    return bits.reshape(heads, 2, -1, bits.shape[1]).swapaxes(1, 2).reshape(bits.shape)


def _quantise(bits: NDArray[np.uint16], kind: Quantisation) -> NDArray[Any]:
    parts = (np.asarray(bits[row : row + ROWS_AT_ONCE]) for row in range(0, len(bits), ROWS_AT_ONCE))
    # A bfloat16 is the upper half of a float32.
    return np.concatenate([gguf.quantize((p.astype(np.uint32) << 16).view(np.float32), kind) for p in parts])

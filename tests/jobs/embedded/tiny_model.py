"""A random-weight model in the published layout. It talks nonsense, but through the real machinery."""

import json

import numpy as np

WIDTH = 64
CONTEXT = 4096
# The byte-level alphabet: printable bytes stand for themselves, and the other 68 follow from U+0100.
BYTES = [chr(code) for code in [*range(33, 127), *range(161, 173), *range(174, 256 + 68)]]
SPECIAL = ["<|im_start|>", "<|im_end|>"]


def write_tiny_model(folder):
    folder.mkdir(parents=True, exist_ok=True)
    vocab = {text: number for number, text in enumerate([*SPECIAL, *BYTES, "ab"])}
    added = [{"id": vocab[text], "content": text, "special": True} for text in SPECIAL]
    tokenizer = {"model": {"vocab": vocab, "merges": [["a", "b"]]}, "added_tokens": added}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    config = {
        "model_type": "llama",
        "num_hidden_layers": 1,
        "max_position_embeddings": CONTEXT,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000,
        "vocab_size": len(vocab),
        "bos_token_id": 0,
        "eos_token_id": 1,
    }
    (folder / "config.json").write_text(json.dumps(config))

    matrices = [*(f"self_attn.{x}" for x in "qkvo"), "mlp.gate", "mlp.up", "mlp.down"]
    shapes = {
        "embed_tokens": (len(vocab), WIDTH),
        "norm": (WIDTH,),
        "layers.0.input_layernorm": (WIDTH,),
        "layers.0.post_attention_layernorm": (WIDTH,),
        **{f"layers.0.{name}_proj": (WIDTH, WIDTH) for name in matrices},
    }
    random, header, data = np.random.default_rng(1), {}, b""
    for name, shape in shapes.items():
        values = random.normal(0, 0.1, shape).astype(np.float32)
        bits = (values.view(np.uint32) >> 16).astype(np.uint16).tobytes()
        offsets = [len(data), len(data) + len(bits)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        data += bits
    encoded = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(encoded).to_bytes(8, "little") + encoded + data)

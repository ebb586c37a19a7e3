"""Small files of each kind, made by the libraries that real ones come from."""

import io
import json

import docx
import numpy as np
import onnx
import openpyxl
import pptx
from PIL import Image


def _saved(save, *arguments):
    stream = io.BytesIO()
    save(stream, *arguments)
    return stream.getvalue()


def word(text):
    document = docx.Document()
    document.add_heading("Minutes")
    document.add_paragraph(text)
    return _saved(document.save)


def slides(text):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = text
    return _saved(deck.save)


def workbook(*rows, formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    return _saved(book.save)


def picture(kind="PNG"):
    return _saved(Image.new("RGB", (4, 4), "red").save, kind)


def pdf(*pages):
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    for text in pages:
        drawn, box = f"BT /F 12 Tf 72 720 Td ({text}) Tj ET", "/MediaBox [0 0 612 792]"
        objects.append(
            f"<< /Type /Page /Parent 2 0 R {box} /Resources {font} /Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream")
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()


def tiny_model(folder, *topics):
    """An embedding model for which the words of one topic mean the same, and no other word means anything."""
    words = ["[UNK]", *(word for topic in topics for word in topic.split())]
    table = np.array([[word in topic.split() for topic in topics] for word in words], np.float32)
    given = onnx.helper.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [1, None])
    made = onnx.helper.make_tensor_value_info("tokens", onnx.TensorProto.FLOAT, [1, None, len(topics)])
    lookup = onnx.helper.make_node("Gather", ["table", "input_ids"], ["tokens"])
    graph = onnx.helper.make_graph(
        [lookup], "tiny", [given], [made], [onnx.numpy_helper.from_array(table, "table")]
    )
    (folder / "onnx").mkdir(parents=True)
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])
    onnx.save(model, folder / "onnx/model.onnx")
    vocabulary = {"vocab": {word: id for id, word in enumerate(words)}, "unk_token": "[UNK]"}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", **vocabulary},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return str(folder)

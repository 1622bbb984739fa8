"""A whole model, from token ids to unit vectors, as one ONNX graph with int8 weights."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
import torch.nn.functional as F
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from isogloss.encoders.onnx import OUTPUT, padded
from isogloss.encoders.transformer import TransformerNetwork
from isogloss.errors import UserError, first_line


class _Whole(nn.Module):
    def __init__(self, network: TransformerNetwork) -> None:
        super().__init__()
        self.model, self.unpooled = network.model, network.unpooled

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        transformer, *rest = self.model
        features = transformer({"input_ids": input_ids, "attention_mask": attention_mask})
        if self.unpooled:  # pooling's own way to leave the prompt out branches on the data, and can't be exported
            features["attention_mask"] = attention_mask * (attention_mask.cumsum(1) > self.unpooled)
        for module in rest:
            features = module(features)
        return F.normalize(features[OUTPUT][:, : self.model.truncate_dim], dim=1)


def write_onnx(network: TransformerNetwork, path: Path) -> None:
    example = padded(network, network.tokenize(["a", "a b c", "a b"])[0])
    axes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, warnings.catch_warnings(action="ignore"):
        try:
            program: Any = torch.onnx.export(
                _Whole(network).eval(),
                kwargs=example,
                output_names=[OUTPUT],
                dynamic_shapes=dict.fromkeys(example, axes),
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise UserError(f"this model has no ONNX form ({first_line(error)}); leave onnx= out") from error
        program.save(plain := Path(folder, "plain.onnx"), external_data=True)
        graph = onnx.load(plain, load_external_data=False)
        # The quantiser transposes some weights but not their recorded shapes. Stack traces name local paths.
        graph.graph.ClearField("value_info")
        for node in graph.graph.node:
            node.ClearField("metadata_props")
        onnx.save(graph, plain)
        logging.disable(logging.WARNING)  # it advises, through the root logger, passes that the exporter has made
        try:
            # Seven bits, as eight overflow on processors without VNNI.
            quantize_dynamic(plain, path, ["MatMul", "Gather"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)

"""A Protobuf schema and all that it imports, as descriptors."""

import base64
import re
import subprocess
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from boughtwith.service.mapping.formats.registry import Schema

_GOOGLES = re.compile(r"google/(protobuf|type)/\w+\.proto")
_IMPORT = re.compile(r"""\bimport\s+(?:(?:public|weak)\s+)?["']([^"']+)["']\s*;""")
_ROOT = "boughtwith/record.proto"
_COMPILE_SECONDS = 30
_OPTIONS = """
syntax = "proto3";
package confluent;
import "google/protobuf/descriptor.proto";
message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
extend google.protobuf.FileOptions { Meta file_meta = 1088; }
extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }
"""
"""Reading needs none of Confluent's options, but text that uses them can't compile without."""


def load_files(schema: Schema) -> list[FileDescriptorProto]:
    """Each comes after its imports, and the schema's own is last."""
    texts = {"confluent/meta.proto": _OPTIONS, **schema.references, _ROOT: schema.text}
    begun: set[str] = set()
    files: list[FileDescriptorProto] = []

    def add(names: Iterable[str]) -> None:
        for name in names:
            if name in begun:
                continue
            begun.add(name)
            if name not in texts:
                file = _built_in(name)
            elif {"{", ";"} & set(text := texts[name]):  # Not every registry gives descriptors.
                add(_IMPORT.findall(text))
                file = _compiled(text, files)
            else:
                file = FileDescriptorProto.FromString(base64.b64decode(text))
            file.name = name
            add(file.dependency)
            files.append(file)

    add([_ROOT])
    return files


def _compiled(text: str, imports: list[FileDescriptorProto]) -> FileDescriptorProto:
    """The registry's names never become paths: imports reach the compiler as descriptors."""
    with TemporaryDirectory(prefix="boughtwith-") as folder:
        Path(folder, "_.proto").write_text(text, encoding="utf-8")
        Path(folder, "in").write_bytes(FileDescriptorSet(file=imports).SerializeToString())
        options = "--descriptor_set_in=in", "--descriptor_set_out=out", "-I.", "_.proto"
        done = subprocess.run(
            [sys.executable, "-m", "grpc_tools.protoc", *options],
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=_COMPILE_SECONDS,
        )
        if done.returncode:
            raise ValueError(done.stderr.partition("\n")[0].replace("_.proto:", "line "))
        return FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file[0]


def _built_in(name: str) -> FileDescriptorProto:
    """Serializers don't register Google's files or Confluent's own."""
    if _GOOGLES.fullmatch(name):
        module = import_module(name.removesuffix(".proto").replace("/", ".") + "_pb2")
        return FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
    file = FileDescriptorProto(name=name, package="confluent.type", syntax="proto3")
    if name.startswith("confluent/") and name.endswith("/decimal.proto"):
        fields: Any = file.message_type.add(name="Decimal").field
        fields.add(name="value", number=1, type="TYPE_BYTES", label="LABEL_OPTIONAL")
        fields.add(name="scale", number=3, type="TYPE_INT32", label="LABEL_OPTIONAL")
    return file

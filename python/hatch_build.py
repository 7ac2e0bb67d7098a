"""Compiles the binary into the wheel. GOOS and GOARCH choose the platform, as they do for Go.

On Linux x86-64 with a C compiler, the wheel also gets a second binary, for `--device cuda`.
"""

import importlib.metadata
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The first binary needs no C library, so one wheel serves glibc and musl. Go 1.26 needs macOS 12.
PLATFORM_TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}
CUDA = Path("internal/train/cuda")
BUILD = "build", "-trimpath", "-ldflags=-s -w"


def licence_files(folder: Path) -> list[Path]:
    name = re.compile(r"LICEN[CS]E|COPYING|NOTICE|PATENTS|^OFL|^FTL", re.IGNORECASE)
    found = [path for path in folder.iterdir() if name.search(path.name) and path.suffix != ".go"]
    return [file for path in found for file in (path, *path.glob("*")) if file.is_file()]


class GoBuildHook(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        lines = Path(self.root, CUDA, "requirements.txt").read_text().splitlines()
        return [line for line in lines if not line.startswith("#") and self.can_build_for_cuda()]

    def target(self) -> str:
        if shutil.which("go") is None:
            raise RuntimeError("building rewardlab needs Go on the PATH; a wheel of it does not")
        return "/".join(self.go("env", "GOOS", "GOARCH").split())

    def can_build_for_cuda(self) -> bool:
        """NVIDIA's header is packaged only for glibc, which its driver needs too."""
        compiler = shlex.split(os.environ.get("CC") or "cc")[0]
        has_tools = platform.libc_ver()[0] == "glibc" and shutil.which(compiler) is not None
        return has_tools and self.target() == "linux/amd64"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        target = self.target()
        if target not in PLATFORM_TAGS:
            raise RuntimeError(f"there is no wheel for {target}, only {', '.join(PLATFORM_TAGS)}")
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            folder = Path(self.root, "python/rewardlab/bin")
        else:
            folder = Path(self.scratch.name, "bin")
            build_data["force_include"][str(folder)] = "rewardlab/bin"
        self.go(*BUILD, "-o", f"{folder}{os.sep}", "./cmd/rewardlab")
        has_cuda = self.can_build_for_cuda() and self.build_for_cuda(folder / "rewardlab-cuda")
        notices = Path(self.scratch.name, "THIRD_PARTY_LICENSES")
        notices.write_text(self.licences(has_cuda), encoding="utf-8")
        build_data["extra_metadata"][str(notices)] = f"licenses/{notices.name}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{PLATFORM_TAGS[target]}"

    def build_for_cuda(self, binary: Path) -> bool:
        """Reports whether it could. A C compiler that does not work costs only the GPU."""
        package = importlib.metadata.distribution("nvidia-cuda-runtime-cu12")
        include = package.locate_file("nvidia/cuda_runtime/include")
        build = "go", *BUILD, "-tags=cuda", "-o", str(binary), "./cmd/rewardlab"
        command = "sh", str(CUDA / "with-cuda"), str(include), *build
        if subprocess.run(command, cwd=self.root, check=False).returncode != 0:
            self.app.display_warning("rewardlab-cuda was not built, so --device cuda is left out")
        return binary.exists()

    def licences(self, has_cuda: bool) -> str:
        """Returns the licences and notices of Go and of every module that is in a binary."""
        form = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}"
        folders = {"Go": {Path(self.go("env", "GOROOT").strip())}}
        tags = "-tags=cuda" if has_cuda else "-tags="
        packages = self.go("list", tags, "-deps", "-f", form, "./cmd/rewardlab", cgo=has_cuda)
        for line in packages.splitlines():
            module, root, package = line.split("|")
            # A package may have a licence of its own, as a font does.
            chain = Path(package), *Path(package).parents
            folders.setdefault(module, set()).update(p for p in chain if p.is_relative_to(root))
        sections = []
        for module, own in sorted(folders.items()):
            files = sorted(file for folder in own for file in licence_files(folder))
            if not files and module != "Go":  # Some distributions keep Go's elsewhere.
                raise RuntimeError(f"{module} has no licence to put in the wheel")
            sections += [
                f"==== {module}: {file.name}\n\n{file.read_text('utf-8', 'replace')}"
                for file in files
            ]
        return "\n\n".join(sections)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def go(self, *arguments: str, cgo: bool = False) -> str:
        environment = {**os.environ, "CGO_ENABLED": str(int(cgo))}
        return subprocess.check_output(
            ["go", *arguments], cwd=self.root, env=environment, text=True
        )

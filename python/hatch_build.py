"""Compiles the binary into the wheel. GOOS and GOARCH choose the platform, as they do for Go."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary needs no C library, so one wheel serves glibc and musl. Go 1.26 needs macOS 12.
PLATFORM_TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}


def licence_files(folder: Path) -> list[Path]:
    name = re.compile(r"LICEN[CS]E|COPYING|NOTICE|PATENTS|^OFL|^FTL", re.IGNORECASE)
    found = [path for path in folder.iterdir() if name.search(path.name) and path.suffix != ".go"]
    return [file for path in found for file in (path, *path.glob("*")) if file.is_file()]


class GoBuildHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError("building rewardlab needs Go on the PATH; a wheel of it does not")
        platform = "/".join(self.go("env", "GOOS", "GOARCH").split())
        if platform not in PLATFORM_TAGS:
            raise RuntimeError(f"there is no wheel for {platform}, only {', '.join(PLATFORM_TAGS)}")
        name = "rewardlab.exe" if platform.startswith("windows") else "rewardlab"
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            binary = Path(self.root, "python/rewardlab/bin", name)
        else:
            binary = Path(self.scratch.name, name)
            build_data["force_include"][str(binary)] = f"rewardlab/bin/{name}"
        self.go("build", "-trimpath", "-ldflags=-s -w", "-o", str(binary), "./cmd/rewardlab")
        notices = Path(self.scratch.name, "THIRD_PARTY_LICENSES")
        notices.write_text(self.licences(), encoding="utf-8")
        build_data["extra_metadata"][str(notices)] = f"licenses/{notices.name}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{PLATFORM_TAGS[platform]}"

    def licences(self) -> str:
        """Returns the licences and notices of Go and of every module that is in the binary."""
        form = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}"
        folders = {"Go": {Path(self.go("env", "GOROOT").strip())}}
        for line in self.go("list", "-deps", "-f", form, "./cmd/rewardlab").splitlines():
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

    def go(self, *arguments: str) -> str:
        environment = {**os.environ, "CGO_ENABLED": "0"}
        return subprocess.check_output(
            ["go", *arguments], cwd=self.root, env=environment, text=True
        )

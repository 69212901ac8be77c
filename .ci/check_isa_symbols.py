"""Fails if an object built for a wide instruction set could lend its code to another one.

The linker keeps one copy of each inline function. If it kept an AVX-512 copy, older CPUs would
die in it. So every function that such an object exports must have the set in its name.
"""

import subprocess
import sys
from pathlib import Path

failed = False
for number, isa in (1, "avx2"), (2, "avx512"):
    objects = list(Path(sys.argv[1]).glob(f"**/simd_{isa}.dir/**/*.o"))
    if not objects:
        sys.exit(f"no {isa} objects under {sys.argv[1]}")
    command = ["nm", "--demangle", "--defined-only", *objects]
    for line in subprocess.check_output(command, text=True).splitlines():
        is_shared = " T " in line or " W " in line
        is_named = f"::{isa}::" in line or f"(arcwise::Isa){number}" in line
        # A static initialiser would run at import, on any CPU.
        if (is_shared and not is_named) or "_GLOBAL__sub_I" in line:
            print(f"{isa}: {line}")
            failed = True
sys.exit(failed)

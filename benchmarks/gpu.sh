#!/usr/bin/env bash
# Runs benchmarks/gpu.py on a machine with a card and no network, and passes its arguments on.
#
# That machine needs Python 3.12 on x86-64 Linux, with pip, JAX, PyTorch, SciPy, onnx, ONNX Runtime, h5py, absl-py,
# rich, httpx, psutil and threadpoolctl. The other libraries travel with the tree, in benchmarks/wheels.
# `benchmarks/gpu.sh fetch` fills that folder beforehand, on any machine with a network.
set -euo pipefail
cd "$(dirname "$0")/.."
wheels=benchmarks/wheels
missing='annotated-types|keras|namex|optree|pydantic|pydantic-core|typing-extensions|typing-inspection'

if [ "${1:-}" = fetch ]; then
    rm -rf $wheels
    # shellcheck disable=SC2046  # Each pinned version is to be an argument.
    python3 -m pip download --quiet --no-deps --dest $wheels --only-binary=:all: --python-version 3.12 \
        --platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 \
        $(sed -nE "s/^ *\"(($missing)==[^\" ]+)\",$/\1/p" pyproject.toml)
    # A model's card names our version, which only an installed copy can tell. The code that runs is the tree's.
    python3 -m pip wheel --quiet --no-deps --wheel-dir $wheels .
    du -sh $wheels
    exit
fi

[ -d $wheels ] || { echo "Run 'benchmarks/gpu.sh fetch' first, where there is a network." >&2; exit 2; }
installed=$(mktemp -d)
trap 'rm -rf "$installed"' EXIT
python3 -m pip install --quiet --no-index --no-deps --no-compile --root-user-action ignore \
    --target "$installed" $wheels/*.whl
# These two folders have no __init__.py, so any package of the same name on that machine would hide them.
for folder in benchmarks tests; do
    mkdir "$installed/$folder"
    echo "__path__ = ['$folder']" > "$installed/$folder/__init__.py"
done
PYTHONPATH="client:models:tables:$installed" python3 -m benchmarks.gpu "$@"

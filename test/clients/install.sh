#!/bin/sh
# Installs OpenAI's and Anthropic's SDKs for Python and Node into this folder, for its tests.
set -eu
cd "$(dirname "$0")"

[ -d .venv ] || python3 -m venv .venv
.venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --requirement requirements.txt
npm ci --ignore-scripts

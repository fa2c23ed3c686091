# The tools come from `python run.py install`, so their versions match CI's.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        types: [python]
        pass_filenames: false
      - id: import-contracts
        name: import contracts
        entry: .venv/bin/lint-imports
        language: system
        types: [python]
        pass_filenames: false
      - id: biome
        name: biome
        entry: npx --yes @biomejs/biome@2.6.13 check --write --error-on-warnings .
        language: system
        files: ^assets/
        pass_filenames: false

# From a clone: conda env create -f environment.yml && conda activate workbench
name: workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - bubblewrap  # Linux only: elsewhere, remove this line
  - pandoc
  - pip
  - pip:
      - -c constraints.txt
      - -e .[science,dev]

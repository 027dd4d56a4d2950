packages:
  - local: vendor/ovens

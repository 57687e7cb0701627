"""IPCA and PBNet's voting. `pipeline.py` connects the stages."""

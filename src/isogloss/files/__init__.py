"""Where files live, and writes that lose nothing to a race, a full disk or kill -9."""

from isogloss.files.atomic import read_json, whole_file, whole_folder, write_json, write_text
from isogloss.files.cache import cached_folder
from isogloss.files.digests import digest, file_digest
from isogloss.files.locations import cache_dir, data_dir
from isogloss.files.outputs import claim_outputs
from isogloss.files.scratch import scratch_folder

__all__ = [
    "cache_dir",
    "cached_folder",
    "claim_outputs",
    "data_dir",
    "digest",
    "file_digest",
    "read_json",
    "scratch_folder",
    "whole_file",
    "whole_folder",
    "write_json",
    "write_text",
]

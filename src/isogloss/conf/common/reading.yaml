# @package _global_
# How parallel text is read; see docs/data.md.
languages: null # the languages to take, and those of a file that does not say
columns: null # the source's and the target's, by name or counted from 1
encoding: null # of the files that are not UTF-8, or by file: {old.csv: cp1252}
formats: {} # your own readers, by suffix: {pairs: {_target_: your_module.YourFormat}}

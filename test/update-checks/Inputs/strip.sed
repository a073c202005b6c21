# Removes all generated lines from a test.
/NOTE: /d
/^ *;\.\{0,1\}$/d
/RUN:/b
/DEFINE:/b
/UTC_ARGS:/b
/^ *[;#/]\/\{0,1\} [A-Z][A-Z0-9-]*:/d

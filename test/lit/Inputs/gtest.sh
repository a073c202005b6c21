#!/bin/sh
# Answers as a GoogleTest program with two cases does. Under the name CrashTests, it dies before it reports.
if [ "$1" = --gtest_list_tests ]; then
  printf 'Sum.\n  Good\n  Bad\n'
  exit
fi
case $0 in *CrashTests) echo 'about to crash'; exit 3 ;; esac
good='{"name": "Good", "result": "COMPLETED", "time": "0.5s"}'
bad='{"name": "Bad", "result": "COMPLETED", "time": "0s", "failures": [{"failure": "1 + 1 is not 3"}]}'
case ${GTEST_SHARD_INDEX:-0}/${GTEST_TOTAL_SHARDS:-1} in
  0/1) cases="$good, $bad" status=1 ;;
  0/2) cases=$good status=0 ;;
  1/2) cases=$bad status=1 ;;
esac
echo "{\"testsuites\": [{\"name\": \"Sum\", \"testsuite\": [$cases]}]}" >"${GTEST_OUTPUT#json:}"
exit $status

# watch.sh EDITS LIT-ARGUMENT...
# Runs `lit --watch`, and each line of the file EDITS once the round before has ended.
edits=$1
shift
rm -f rounds
mkfifo rounds
lit --watch --order=lexical -j1 "$@" >rounds 2>&1 &
exec 3<rounds
round() {
  while read -r line <&3; do
    echo "$line"
    case $line in *Watching*) return ;; esac
  done
}
round
while read -r edit; do
  echo "edit: $edit"
  eval "$edit"
  round
done <"$edits"
kill $!
wait $!
echo "status $?"

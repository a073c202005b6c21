# interrupt.sh SIGNAL LIT-ARGUMENT...
# Signals lit once a test has written to the FIFO `alive`, and ends only when every process that holds it is gone.
signal=$1
shift
rm -f alive
mkfifo alive
lit "$@" &
exec 3<alive
read -r _ <&3
kill -s "$signal" $!
wait $!
echo "status $?"
cat <&3
echo "no process is left"

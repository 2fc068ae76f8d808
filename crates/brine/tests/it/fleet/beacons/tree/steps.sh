true
echo edit >>watched/file
echo swapped >watched/aside && mv watched/aside watched/file
echo again >>watched/file
cd watched/tree && touch cache/a a.tmp .a.swp deep/a
mkdir watched/tree/fresh
touch watched/tree/fresh/b && mv watched/tree/fresh/b watched/tree/c
rm watched/tree/c && rmdir watched/tree/fresh
printf 'fine\nit FAILED\n' >>watched/app.log
rm running/flapping && ln -s 1.0 packages/tool
touch running/flapping && ln -s 2.0 packages/tool.latest
echo '{tag: app/tock, data: {n: 2}}' >new.lines
curl -sf --noproxy '*' -A test -H 'Host: hook' -H 'x-two: a' -H 'X-TWO: b' -d 'one=1' "$MASTER_HOOK/git/push%20it?query"
curl -sf --noproxy '*' -A test -H 'Host: hook' -H 'Transfer-Encoding: chunked' -d '{"in": "chunks"}' "$NEW_HOOK/"

mkdir -p watched/tree/cache watched/tree/deep running packages
touch running/steady running/flapping watched/file new.lines
echo '{"tag": "app/tick", "data": {"n": 1}}' >master.lines
echo 'FAIL before the start' >watched/app.log

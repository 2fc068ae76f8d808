# Each case is printed by Salt into printed/NAME.txt; see record_output.py.
answers:
  - &clean {result: true, changes: {}, comment: In the correct state, __sls__: web, start_time: '10:00:00.000001', duration: 1.25}
  - &run
    web1:
      pkg_|-nginx_|-nginx_|-installed: {<<: *clean, name: nginx, __id__: nginx, __run_num__: 0}
      cmd_|-reload_|-nginx -s reload_|-run:
        <<: *clean
        name: nginx -s reload
        __id__: reload
        __run_num__: 3
        result: false
        comment: "Command failed\n  twice\n"
        duration: 1500
        changes: {retcode: 1, stderr: '', stdout: "\e[31mred"}
      file_|-conf_|-/etc/nginx.conf_|-managed:
        <<: *clean
        name: /etc/nginx.conf
        __id__: conf
        __run_num__: 1
        changes: {diff: "--- \n+++ \n@@ -1 +1 @@\n-a\n+b\n", mode: '0644'}
        warnings:
          - The argument is out of date, and a well-meaning, hard-to-read, over-long warning says so--at length
          - "Another\tone: /a/path/that/is/longer/than/any/line/that/the/outputter/is/willing/to/print/in/one/piece"
      service_|-up_|-up_|-running: {<<: *clean, name: up, __id__: up, __run_num__: 2, result: null, changes: {up: true}}
    web2:
      test_|-bare_|-bare_|-nop: {result: true, changes: {}, comment: [a, b], __run_num__: 0, data: {k: v}}
      test_|-a_|-a_|-nop: {<<: *clean, __run_num__: 1, __parallel__: true, duration: 30, data: [1, 2]}
      test_|-b_|-b_|-nop: {<<: *clean, __run_num__: 2, __parallel__: true, duration: 20, changes: odd}
  - &names
    web1:
      file_|-dirs_|-/a_|-directory: {<<: *clean, name: /a, __id__: dirs, __run_num__: 0, changes: {/a: new}}
      file_|-dirs_|-/b_|-directory: {<<: *clean, name: /b, __id__: dirs, __run_num__: 1}
      file_|-dirs_|-/c_|-directory: {<<: *clean, name: /c, __id__: dirs, __run_num__: 2, changes: {/c: new}}
      file_|-dirs_|-/d_|-directory: {<<: *clean, name: /d, __id__: dirs, __run_num__: 3, result: false}
  - &mixed
    web1:
      text: "two\nlines \e[1m"
      empty: ''
      numbers: [1, 2.5, true, null, "a\nb", [x, [y]], {k: v}, [], {}]
      accents: é
      10: ten
    db: down
    list: &shared [a, b]
    again: *shared
  - &wide
    web1:
      long: >-
        A sentence that goes on for long enough that it cannot be printed on one line of eighty columns,
        nor even on two of them, once it has been indented.
      lines: "first line of several, which is fairly long\nsecond line of several, which is as long\n"
      items: [aaaaaaaaaaaaaaaaaaaaaaaaa, {z: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb, a: cccccccccccccccccccccccccccccccccccccc}]
      1: {b: 1, a: 2}
  - &keys {minions: [web2, web1], minions_pre: ["new\e"], minions_denied: [], minions_rejected: [old], local: {master.pub: 'aa:bb'}}

cases:
  highstate: {out: highstate, data: *run}
  highstate-color: {out: highstate, data: *run, opts: {color: true, state_output_pct: true}}
  highstate-full-id: {out: highstate, data: *run, opts: {state_output: full_id, state_output_profile: false}}
  highstate-terse: {out: highstate, data: *run, opts: {state_output: terse, color: true}}
  highstate-terse-id: {out: highstate, data: *run, opts: {state_output: terse_id}}
  highstate-mixed: {out: highstate, data: *run, opts: {state_output: Mixed}}
  highstate-changes-id: {out: highstate, data: *run, opts: {state_output: changes_id}}
  highstate-filter:
    {out: highstate, data: *run, opts: {state_output: filter, state_output_terse: 'None,False', state_output_exclude: ['True']}}
  highstate-tabular: {out: highstate, data: *run, opts: {state_output: terse, state_tabular: true}}
  highstate-layout: {out: highstate, data: *run, opts: {state_output: terse, state_tabular: '{4:>8} {2}.{3} {1} {6[result]}'}}
  highstate-quiet: {out: highstate, data: *names, opts: {state_verbose: false}}
  highstate-diff: {out: highstate, data: *names, opts: {state_output_diff: true}}
  highstate-compressed: {out: highstate, data: *names, opts: {state_compress_ids: true}}
  highstate-errors:
    out: highstate
    opts: {color: true}
    data: {a: ["No matching sls\nfound \e[1m", second], b: "Minion did not return.\nTry again", c: false, d: {}, e: null}
  highstate-unordered: {out: highstate, data: {web1: {test_|-a_|-a_|-nop: {result: true, changes: {}, comment: ''}}}}
  highstate-orchestration:
    out: highstate
    data:
      outputter: highstate
      data:
        retcode: 0
        boss_master:
          salt_|-deploy_|-deploy_|-state: {<<: *clean, __run_num__: 0, changes: {out: highstate, ret: *names}}
          salt_|-inner_|-state.orch_|-runner: {<<: *clean, name: state.orch, __run_num__: 1, changes: {return: {data: *names}}}
  highstate-other-data: {out: highstate, data: [a, b]}
  nested: {out: nested, data: *mixed}
  nested-color: {out: nested, data: *mixed, opts: {color: true, strip_colors: false}}
  nested-failed: {out: nested, data: *mixed, opts: {color: true, _retcode: 1, nested_indent: 2}}
  nested-one-color: {out: nested, data: {a: [b, 1]}, opts: {color: LIGHT_CYAN}}
  json: {out: json, data: *mixed}
  json-one-line: {out: json, data: {a: [!!binary /w==, 1], null: é}, opts: {output_indent: -1}}
  json-pretty: {out: json, data: {b: 1, a: [2]}, opts: {output_indent: pretty}}
  yaml: {out: yaml, data: *mixed}
  yaml-flow: {out: yaml, data: *mixed, opts: {output_indent: -1}}
  txt: {out: txt, data: {a: "x\ny", b: [1], c: ''}}
  txt-list: {out: txt, data: [*wide]}
  raw: {out: raw, data: *mixed}
  pprint: {out: pprint, data: *wide}
  pprint-indent: {out: pprint, data: *wide, opts: {output_indent: 4}}
  key: {out: key, data: *keys, opts: {color: true}}
  no-return: {out: no_return, data: {web1: "Minion did not return.\nTry again"}, opts: {color: true}}
  values: {out: newline_values_only, data: {a: [1, x], b: {c: d}}, salt: 3006}
  quiet: {out: quiet, data: *mixed, salt: 3006}
  table:
    out: table
    opts: {color: true}
    data: {web1: {people: [{first_name: Zoë, user_id: 7}, {first_name: Al, user_id: 1000}], names: [a, bcde], none: []}}
  table-rows: {out: table, data: [[a, bb], [ccc, ddddd]]}

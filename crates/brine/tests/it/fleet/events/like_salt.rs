//! One configuration and one series of commands give Salt's tags and data.
//!
//! With `RECORD=1`, it runs on Salt 3008 and rewrites `like_salt.txt`.

use std::collections::BTreeSet;
use std::process::Command;

use brine_value::json::{self, Style};
use brine_value::{Dict, List, Value};

use super::{Watcher, read_events};
use crate::fleet::rig::{Fleet, MASTER, finish, until};
use crate::fleet::stock::Salt;

const RECORDED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/fleet/events/like_salt.txt");

const SETTINGS: &str = "reactor:\n- 'app/*/done': [salt://react.sls]\n- salt/auth: ROOT/accept.sls";
const ACCEPT: &str = "
{% if data['act'] == 'pend' %}
accept:
  wheel.key.accept:
    - args:
      - match: {{ data['id'] }}
{% endif %}
";
const REACT: &str = "
new_style:
  local.test.echo:
    - tgt: {{ data['id'] }}
    - args:
      - text: {{ tag }}
old_style:
  cmd.test.echo:
    - tgt: [a, nobody]
    - tgt_type: list
    - arg: [version {{ data['data']['version'] }}]
runner_new_style:
  runner.test.arg:
    - args:
      - style: new
runner_old_style:
  runner.error.error:
    - name: CommandNotFoundError
    - message: ''
    - order: last
";
const REACTING: [&str; 3] = ["test.echo", "runner.test.arg", "runner.error.error"];
const STATES: &str = "
app/announced:
  event.send:
    - data: {step: 1}
    - with_grains: [id]
broken:
  test.fail_without_changes:
    - fire_event: app/broken
";

/// These differ from run to run.
const VOLATILE: [&str; 6] = ["_stamp", "jid", "__pub_jid", "start_time", "duration", "pub"];
/// What the test itself causes, and then the tags that docs/differences.md lists.
const LEFT_OUT: [&str; 5] = ["saltutil.find_job", "probe", "/publish ", "resource/refresh", "salt/key "];

fn steady_text(text: &str) -> String {
    let kept = [" started at ", ": "].iter().fold(text, |text, end| text.split(end).next().unwrap());
    kept.split('/')
        .map(|part| if part.starts_with("20") { "JID" } else { part })
        .collect::<Vec<_>>()
        .join("/")
}

fn steady(value: &Value) -> Value {
    let entry = |(name, value): (Value, Value)| match &*name.to_str() {
        known if VOLATILE.contains(&known) => Some((name, "...".into())),
        "nonce" | "ts" | "tok" => None,
        known if known.starts_with("__pub_") && known != "__pub_fun" => None,
        _ => Some((name, steady(&value))),
    };
    match (value.as_dict(), value.as_list(), value.as_str()) {
        (Some(dict), ..) => dict.pairs().into_iter().filter_map(entry).collect::<Dict>().into(),
        (_, Some(list), _) => list.to_vec().iter().map(steady).collect::<List>().into(),
        (.., Some(text)) => steady_text(text).into(),
        _ => value.clone(),
    }
}

fn summary(text: &str) -> String {
    let line = |(tag, data): (String, Value)| {
        let data = json::dump(&steady(&data), &Style { sort_keys: true, ..Style::default() }).unwrap();
        format!("{}\t{data}\n", steady_text(&tag))
    };
    let is_kept = |line: &String| !LEFT_OUT.iter().any(|word| line.replace('\t', " ").contains(word));
    read_events(text).into_iter().map(line).filter(is_kept).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Brine's data may have more entries than Salt's, such as `id`.
fn covers((tag, data): &(String, Value), (salts_tag, salts): &(String, Value)) -> bool {
    let has = |(name, value): (Value, Value)| data.get(&*name.to_str()) == Some(value);
    tag == salts_tag && salts.as_dict().unwrap().pairs().into_iter().all(has)
}

#[test]
fn tags_and_data_are_salts() {
    let is_recording = std::env::var_os("RECORD").is_some();
    let mut fleet = if is_recording { Fleet::under(Salt::V3008, SETTINGS) } else { Fleet::new(SETTINGS) };
    fleet.write("accept.sls", ACCEPT);
    fleet.write("salt/react.sls", REACT);
    fleet.write("salt/states.sls", STATES);
    let command = |fleet: &Fleet, node: &str, line: &str| -> Command {
        match is_recording {
            true => fleet.stock_command(
                Salt::V3008,
                node,
                &format!("salt-{line}").replace("salt-exec", "salt -t 60"),
            ),
            false => fleet.command(node, line),
        }
    };
    let run =
        |fleet: &Fleet, node: &str, line: &str| drop(finish(command(fleet, node, line).spawn().unwrap()));
    let heard = |fleet: &Fleet, text: &str| fleet.read("all.events").matches(text).count();
    let _watcher = Watcher::start(&fleet, "all", command(&fleet, MASTER, "run state.event"));
    until("the watcher hears", || {
        run(&fleet, MASTER, "run event.send probe");
        heard(&fleet, "probe") > 0
    });
    let settings = "start_event_grains: [id]";
    if is_recording {
        fleet.add_stock(&[(Salt::V3008, "a", settings)])
    } else {
        fleet.add(&[("a", settings)])
    }
    until("the minion starts", || heard(&fleet, "salt/minion/a/start") > 0);

    run(&fleet, MASTER, "exec a event.send app/web/done version=4");
    until("the reactions end", || {
        let events = read_events(&fleet.read("all.events"));
        let is_return = |(tag, data): &&(String, Value)| {
            tag.contains("/ret") && data.get("fun").is_some_and(|it| REACTING.contains(&&*it.to_str()))
        };
        events.iter().filter(is_return).count() >= 4
    });
    run(&fleet, MASTER, "exec a state.sls states");
    run(&fleet, "a", "call test.echo called");
    run(&fleet, MASTER, "run test.arg 1 two=2");
    run(&fleet, MASTER, "key -y -d a");
    until("the key is deleted", || heard(&fleet, "\"delete\"") > 0);

    let events = fleet.read("all.events");
    let found = summary(
        &events[..events.find("\"delete\"").unwrap()]
            .rsplit_once('\n')
            .unwrap()
            .0
            .replace(&fleet.expand("ROOT"), "ROOT"),
    );
    if is_recording {
        return std::fs::write(RECORDED, found).unwrap();
    }
    let (own, salts) = (read_events(&found), read_events(&std::fs::read_to_string(RECORDED).unwrap()));
    let missing: Vec<_> = salts.iter().filter(|salts| !own.iter().any(|own| covers(own, salts))).collect();
    let extra: Vec<_> = own.iter().filter(|own| !salts.iter().any(|salts| covers(own, salts))).collect();
    assert!(missing.is_empty() && extra.is_empty(), "\nSalt has {missing:?}\nBrine has {extra:?}");
    assert!(
        events.contains(r#"{"result": true, "act": "accept", "id": "a""#) && events.contains("salt/key\t")
    );
}

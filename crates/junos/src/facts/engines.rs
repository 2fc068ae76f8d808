//! The routing engines, by chassis and slot.

use brine_netconf::{Element, Node};
use brine_value::{Dict, Value, dict};

use super::{Group, unless_empty};

pub const ENGINES: Group = Group {
    names: &["2RE", "master", "RE0", "RE1", "re_info", "re_master"],
    derive: |survey| {
        let reply = survey.ask(Element::new("get-route-engine-information"))?;
        let engines: Vec<_> = reply.body()?.descendants("route-engine").collect();
        let (by_chassis, master_slots, mut masters) = (Dict::new(), Dict::new(), Vec::new());
        for &engine in &engines {
            let slots = by_chassis
                .get(chassis(engine))
                .and_then(|slots| slots.as_dict().cloned())
                .unwrap_or_default();
            let lasting = describe(engine);
            lasting.remove("up_time");
            slots.insert(slot(engine), lasting);
            by_chassis.insert(chassis(engine), slots);
            if mastership(engine).to_lowercase().starts_with("master") {
                master_slots.insert(chassis(engine), slot(engine));
                masters.push(format!("RE{}", slot(engine)));
            }
        }
        // The first chassis and its first slot also go by the name `default`.
        let first = engines.first().copied();
        if let Some(first) = first {
            let slots = by_chassis.get(chassis(first))?;
            slots.as_dict()?.insert("default", slots.get(slot(first)));
            by_chassis.insert("default", slots);
            master_slots
                .get(chassis(first))
                .into_iter()
                .for_each(|slot| master_slots.insert("default", slot));
        }
        let in_slot = |wanted| {
            let is_wanted =
                |engine: &Node| slot(*engine) == wanted && Some(chassis(*engine)) == first.map(chassis);
            Value::from(engines.iter().copied().find(is_wanted).map(describe))
        };
        let master = if masters.len() > 1 { masters.into() } else { masters.pop().into() };
        let several = engines.len() > 1;
        Some(vec![
            several.into(),
            master,
            in_slot("0"),
            in_slot("1"),
            by_chassis.into(),
            unless_empty(master_slots),
        ])
    },
};

fn chassis(engine: Node<'_>) -> &str {
    engine.parent().and_then(Node::parent).and_then(|item| item.text_of("re-name")).unwrap_or("default")
}

pub fn slot(engine: Node<'_>) -> &str {
    engine.text_of("slot").unwrap_or("0")
}

pub fn mastership(engine: Node<'_>) -> &str {
    engine.text_of("mastership-state").unwrap_or("master")
}

pub fn describe(engine: Node) -> Dict {
    dict! {
        "mastership_state" => mastership(engine),
        "status" => engine.text_of("status"),
        "model" => engine.text_of("model"),
        "last_reboot_reason" => engine.text_of("last-reboot-reason"),
        "up_time" => engine.text_of("up-time"),
    }
}

//! What is hidden, and what is left.

use brine_secrets::{Finder, MASK, Secrets, hide_in_log};
use brine_text::{base64, shell, url};
use brine_value::{Data, Value, json, str_repr};

fn finder(secrets: &[&str]) -> Finder {
    Finder::new(&Data::list(secrets.iter().copied()))
}

fn data(yaml: &str) -> Data {
    brine_yaml::load(yaml).unwrap().freeze().unwrap()
}

#[test]
fn no_usual_form_of_a_random_secret_is_left() {
    let mut random = fastrand::Rng::with_seed(12);
    let oddities = ['\'', '"', '\\', '\n', '\t', 'é', '€', '&', '/', ' ', '%'];
    for _ in 0..200 {
        let word = |random: &mut fastrand::Rng| -> String { (0..8).map(|_| random.alphanumeric()).collect() };
        let words = [word(&mut random), word(&mut random), word(&mut random)];
        let [first, second] = [(); 2].map(|()| random.choice(oddities).unwrap());
        let secret = format!("{}{first}{}{second}{}", words[0], words[1], words[2]);
        let (finder, value) = (finder(&[&secret]), Value::from(&secret));
        let written = [
            secret.lines().map(|line| format!("+{line}\n")).collect(),
            str_repr(&secret),
            str_repr(&format!("'\"{secret}")),
            json::dump(&value, &json::Style::default()).unwrap(),
            brine_yaml::dump(&value, &brine_yaml::Style::default()).unwrap(),
            Value::bytes(secret.as_bytes()).repr(),
            shell::quote(&secret),
            url::quote(secret.as_bytes(), true),
        ];
        for text in written {
            let hidden = finder.text(text.clone());
            assert!(!words.iter().any(|word| hidden.contains(word)), "{text:?} became {hidden:?}");
        }
        for before in ["", "a", "ab"] {
            let hidden = finder.text(base64::encode(format!("{before}{secret}\n")));
            assert!(hidden.replace(MASK, "").len() <= 8, "{secret:?} became {hidden:?}");
        }
    }
}

#[test]
fn overlapping_secrets_leave_nothing_of_each_other() {
    let finder = finder(&["abcdefgh", "efghijkl", "cdefgh", "short"]);
    assert_eq!(finder.text("abcdefghijkl, short, abcdefgh".into()), format!("{MASK}, short, {MASK}"));
}

#[test]
fn data_keeps_its_shape() {
    let hidden = finder(&["first-one", "second-one", "result", "123456"])
        .data(&data("{a first-one: {result: true}, a second-one: [result, 123456, 12345]}"));
    let expected = format!("{{'a {MASK}': {{result: true}}, 'a {MASK}(2)': ['{MASK}', '{MASK}', 12345]}}");
    assert_eq!(hidden, data(&expected));
}

#[test]
fn a_diff_hides_what_a_secret_replaces() {
    let diff = "--- \n+++ \n@@ -1,3 +1,3 @@\n-port 1\n+port 2\n user\n-pass former\n+pass current\n";
    let expected = format!("--- \n+++ \n@@ -1,3 +1,3 @@\n-port 1\n+port 2\n user\n-{MASK}\n+pass {MASK}\n");
    assert_eq!(finder(&["current"]).text(diff.into()), expected);
    let diff = "--- \n+++ \n@@ -1 +1 @@\n-pass former t=another\n+pass current t=another\n";
    assert!(!finder(&["current", "another"]).text(diff.into()).contains("former"));
}

#[test]
fn only_what_data_holds_is_found_in_it() {
    let finder = finder(&["for this one", "for another", "a first line\na second line"]);
    assert_eq!(
        finder.found_in(&data("{a: [is for this one, a first line]}")),
        data("[a first line, for this one]")
    );
    assert_eq!(finder.found_in(&data("{a: b}")), Data::None);
}

#[test]
fn patterns_name_paths_and_all_beneath_them() {
    let secrets = Secrets::new(vec!["*:password".into(), "vault".into(), "tokens:1".into()]);
    let pillar =
        "{db: [{password: marked-1, user: plain-1}], vault: {deep: [marked-2]}, tokens: [plain-2, marked-3]}";
    secrets.mark_listed(&data(pillar));
    assert_eq!(secrets.finder().found_in(&data(pillar)), data("[marked-1, marked-2, marked-3]"));

    let arguments = data(
        "[{kwarg: {pillar: {vault: given-1}}}, ['pillar={vault: given-2}'], 'job_kwargs={pillar: {vault: given-3}}', \
         {vault: plain-3}]",
    );
    secrets.mark_given(&arguments);
    assert_eq!(secrets.finder().found_in(&arguments), data("[given-1, given-2, given-3]"));
}

#[test]
fn the_log_hides_the_secrets_of_every_living_set() {
    let (short, long) = (Secrets::new(Vec::new()), Secrets::new(Vec::new()));
    short.mark(&"logged".into());
    long.mark(&"twice logged over".into());
    assert_eq!(hide_in_log("is twice logged over".into()), format!("is {MASK}"));
    drop((short, long));
    assert_eq!(hide_in_log("logged".into()), "logged");
}

#[test]
fn past_the_limit_every_text_is_hidden() {
    assert_eq!(
        finder(&[&"x".repeat(17 << 20)]).data(&data("[any text, true]")),
        data(&format!("['{MASK}', true]"))
    );
}

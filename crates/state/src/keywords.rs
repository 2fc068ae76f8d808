//! The arguments that belong to the compiler and the runner, and not to any state function.

/// A requisite that orders states. Where several lead away from one state, the ordering heeds the later
/// variants first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Requisite {
    Onfail,
    OnfailAny,
    OnfailAll,
    Require,
    RequireAny,
    Onchanges,
    OnchangesAny,
    Watch,
    WatchAny,
    Prereq,
}

impl Requisite {
    /// In the order in which a state's requisites are looked up.
    pub const ALL: [Self; 10] = [
        Self::Require,
        Self::RequireAny,
        Self::Watch,
        Self::WatchAny,
        Self::Prereq,
        Self::Onfail,
        Self::OnfailAny,
        Self::OnfailAll,
        Self::Onchanges,
        Self::OnchangesAny,
    ];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Onfail => "onfail",
            Self::OnfailAny => "onfail_any",
            Self::OnfailAll => "onfail_all",
            Self::Require => "require",
            Self::RequireAny => "require_any",
            Self::Onchanges => "onchanges",
            Self::OnchangesAny => "onchanges_any",
            Self::Watch => "watch",
            Self::WatchAny => "watch_any",
            Self::Prereq => "prereq",
        }
    }
}

/// Whether the keyword lists states that this one depends on. `extend` adds to such lists.
pub fn is_requisite(keyword: &str) -> bool {
    matches!(keyword, "listen" | "prerequired") || Requisite::ALL.iter().any(|kind| kind.keyword() == keyword)
}

/// The requisite that an `_in` keyword gives to its targets. `listen_in` is left for the runner.
pub fn reversed(keyword: &str) -> Option<&'static str> {
    match keyword {
        "require_in" => Some("require"),
        "watch_in" => Some("watch"),
        "onfail_in" => Some("onfail"),
        "onchanges_in" => Some("onchanges"),
        "prereq_in" => Some("prereq"),
        _ => None,
    }
}

/// What users write besides [`Requisite`]s. `use` is apart, being one slip from `user`.
const OPTIONS: [&str; 31] = [
    "aggregate",
    "beacon",
    "check_cmd",
    "cmd_opts_exclude",
    "creates",
    "failhard",
    "fire_event",
    "force_reload_modules",
    "listen",
    "listen_in",
    "no_log",
    "onchanges_in",
    "onfail_in",
    "onfail_stop",
    "onlyif",
    "order",
    "parallel",
    "prereq_in",
    "reload_grains",
    "reload_modules",
    "reload_pillar",
    "require_in",
    "retry",
    "runas",
    "runas_password",
    "saltenv",
    "umask",
    "unless",
    "use_in",
    "watch_in",
    "names",
];

/// The global keywords that a misspelt argument may stand for.
pub fn suggestions() -> impl Iterator<Item = &'static str> {
    OPTIONS.into_iter().chain(Requisite::ALL.map(Requisite::keyword))
}

/// Whether a state function receives this key of the low data only by naming it as a parameter.
pub fn is_global(keyword: &str) -> bool {
    keyword.starts_with("__")
        || matches!(keyword, "state" | "fun" | "use" | "prerequired")
        || suggestions().any(|known| known == keyword)
}

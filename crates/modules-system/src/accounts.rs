//! The `user`, `group` and `shadow` modules, on the tools of shadow-utils.

mod database;
mod group;
mod group_state;
mod password;
mod shadow;
mod user;
mod user_state;

use brine_runtime::Module;

pub static USER_FUNCTIONS: Module = Module::new(
    "user",
    &[
        &user::ADD,
        &user::CHFULLNAME,
        &user::CHGID,
        &user::CHGROUPS,
        &user::CHHOME,
        &user::CHHOMEPHONE,
        &user::CHOTHER,
        &user::CHROOMNUMBER,
        &user::CHSHELL,
        &user::CHUID,
        &user::CHWORKPHONE,
        &user::DELETE,
        &user::GETENT,
        &user::INFO,
        &user::LIST_GROUPS,
        &user::LIST_USERS,
        &user::PRIMARY_GROUP,
        &user::RENAME,
    ],
);

pub static GROUP_FUNCTIONS: Module = Module::new(
    "group",
    &[
        &group::ADD,
        &group::ADDUSER,
        &group::CHGID,
        &group::DELETE,
        &group::DELUSER,
        &group::GETENT,
        &group::INFO,
        &group::MEMBERS,
    ],
);

pub static SHADOW_FUNCTIONS: Module = Module::new(
    "shadow",
    &[
        &password::GEN_PASSWORD,
        &shadow::DEFAULT_HASH,
        &shadow::DEL_PASSWORD,
        &shadow::INFO,
        &shadow::LIST_USERS,
        &shadow::LOCK_PASSWORD,
        &shadow::SET_DATE,
        &shadow::SET_EXPIRE,
        &shadow::SET_INACTDAYS,
        &shadow::SET_MAXDAYS,
        &shadow::SET_MINDAYS,
        &shadow::SET_PASSWORD,
        &shadow::SET_WARNDAYS,
        &shadow::UNLOCK_PASSWORD,
    ],
);

pub static USER_STATES: Module = Module::new("user", &[&user_state::PRESENT, &user_state::ABSENT]);

pub static GROUP_STATES: Module = Module::new("group", &[&group_state::PRESENT, &group_state::ABSENT]);

//! Keeps a token from outliving its account, where the login system can be asked without a password.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_eauth::pam;
use brine_protocol::login::Session;
use brine_value::{Result, Str};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::Master;
use crate::pool::off_thread;

/// How long an answer stands. Each costs a process.
const LIFE: Duration = Duration::from_secs(60);

type Verdict = Arc<OnceCell<bool>>;

/// Whether each user's account may be used, and when that was asked.
#[derive(Default)]
pub(super) struct Verdicts(Mutex<HashMap<Str, (Instant, Verdict)>>);

impl Verdicts {
    fn of(&self, user: &Str) -> Verdict {
        let mut all = self.0.lock();
        all.retain(|_, (asked, _)| asked.elapsed() < LIFE);
        all.entry(user.clone()).or_insert_with(|| (Instant::now(), Arc::default())).1.clone()
    }

    /// For a user who has just logged in, so that an account that was opened again works at once.
    pub fn forget_refusal(&self, user: &Str) {
        self.0.lock().retain(|name, (_, verdict)| name != user || verdict.get() != Some(&false));
    }
}

impl Master {
    pub(super) async fn has_account(&self, session: &Session) -> Result<bool> {
        let (config, user) = (self.node.config.clone(), session.user.clone());
        if &*session.eauth != "pam" || config.get("auth.pam.recheck").is_some_and(|it| !it.is_true()) {
            return Ok(true);
        }
        let verdict = self.gate.accounts.of(&user);
        let ask = move || {
            let is_usable = pam::is_usable(&config, &user)?;
            if !is_usable {
                log::warn!(
                    "The tokens of {user} are refused, as PAM refuses the account; see auth.pam.recheck"
                );
            }
            Ok(is_usable)
        };
        verdict.get_or_try_init(|| off_thread(ask)).await.copied()
    }
}

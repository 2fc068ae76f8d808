//! The child process, and the turns that Brine takes with it.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use brine_host::{Command, Conversation, Host, Writer};
use brine_runtime::Context;
use brine_value::{Error, ErrorKind, FromValue, Place, Result, Value, bail, list};

use crate::session::Session;
use crate::{bundle, callbacks, codec};

/// The exceptions that have a kind of their own. Any other is an [`ErrorKind::Execution`].
const KINDS: [ErrorKind; 5] =
    [ErrorKind::Invocation, ErrorKind::Signature, ErrorKind::Render, ErrorKind::Config, ErrorKind::Timeout];

pub struct Interpreter {
    /// `None` once the child has died, or broken the rules and been killed.
    child: RefCell<Option<Conversation>>,
}

impl Interpreter {
    pub fn start(context: &Context) -> Result<Self> {
        let name = context.config().text("python_interpreter").unwrap_or_else(|| "python3".into());
        let Some(program) = context.host().which(&name) else {
            let error =
                Error::new(ErrorKind::Unavailable, format!("there is no Python interpreter '{name}'"));
            return Err(error.with_hint("install Python 3.8 or later, or name one in `python_interpreter`"));
        };
        let command = Command::new(program).arg(bundle::unpack(context)?.join("start.py"));
        // It serves the whole job, so the `runas` and `umask` of the state at hand must not stick to it.
        let plain = Host::new(context.job().cancel.clone());
        let child = Writer::new(&plain).converse(&command.arg(log::max_level().as_str()))?;
        Ok(Self { child: RefCell::new(Some(child)) })
    }

    pub fn is_alive(&self) -> bool {
        self.child.borrow().is_some()
    }

    /// Sends a request, and serves the child's own until it answers.
    pub fn ask(&self, session: &Session, context: &Context, request: &Value) -> Result<Value> {
        let patience = context.config().seconds("python_timeout").filter(|time| !time.is_zero());
        let mut outgoing = Some(codec::encode(request)?);
        let mut asked = Instant::now();
        loop {
            // Logging is no sign of progress, so only Brine's own turn restarts the clock.
            if outgoing.is_some() {
                asked = Instant::now();
            }
            let message = self.exchange(outgoing.take(), asked, patience)?;
            let message = match message {
                Ok(message) => message.to_vec().unwrap_or_default(),
                // Whether that was an answer or a request is unknown, so the turns are lost.
                Err(unreadable) => return Err(self.abandon(unreadable)),
            };
            match message.as_slice() {
                [verb, value] if *verb == "answer" => return Ok(value.clone()),
                [verb, details @ ..] if *verb == "raise" => return Err(exception(details)?),
                [verb, level, source, text] if *verb == "log" => write_log(level, source, text),
                [verb, args @ ..] => {
                    let answer = callbacks::serve(session, context, &verb.to_str(), args);
                    let line = answer.and_then(|answer| codec::encode(&list!["answer", answer].into()));
                    outgoing = Some(line.or_else(|error| codec::encode(&raise(&error)))?);
                }
                [] => {
                    return Err(
                        self.abandon(Error::new(ErrorKind::Execution, "Python sent an empty message"))
                    );
                }
            }
        }
    }

    fn exchange(
        &self,
        outgoing: Option<String>,
        asked: Instant,
        patience: Option<Duration>,
    ) -> Result<Result<Value>> {
        let line = match &mut *self.child.borrow_mut() {
            Some(child) => outgoing
                .map_or(Ok(()), |line| child.send(&line))
                .and_then(|()| child.receive(asked, patience)),
            None => bail!(Execution, "The Python interpreter ended during an inner call"),
        };
        line.map(|line| codec::decode(&line)).map_err(|error| match error.kind() {
            ErrorKind::Timeout => {
                self.abandon(error.with_hint("`python_timeout` sets how long Python may take"))
            }
            _ => self.abandon(error),
        })
    }

    fn abandon(&self, error: Error) -> Error {
        self.child.take();
        error
    }
}

fn raise(error: &Error) -> Value {
    list!["raise", error.kind().python_class(), error.message(), error.to_string(), error.os_number()].into()
}

/// The user's own frames become the error's places, innermost first.
fn exception(details: &[Value]) -> Result<Error> {
    let [class, message, frames] = details else {
        bail!(Value, "Python sent an exception that Brine cannot read")
    };
    let kind = KINDS.into_iter().find(|kind| *class == kind.python_class());
    let mut error = Error::new(kind.unwrap_or(ErrorKind::Execution), message.to_string());
    for frame in Vec::<Vec<Value>>::from_value(frames.clone())? {
        if let [file, line, source] = frame.as_slice() {
            let source = Some(source.to_str()).filter(|source| !source.is_empty());
            error = error.at(Place { file: file.to_str(), line: u32::from_value(line.clone())?, source });
        }
    }
    Ok(error)
}

fn write_log(level: &Value, source: &Value, text: &Value) {
    let level = match level.as_int().unwrap_or_default() {
        40.. => log::Level::Error,
        30.. => log::Level::Warn,
        20.. => log::Level::Info,
        10.. => log::Level::Debug,
        _ => log::Level::Trace,
    };
    log::log!(target: &format!("brine.python.{source}"), level, "{text}");
}

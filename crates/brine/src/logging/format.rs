//! Python's log formats, with the fields that Salt adds.

use brine_config::Config;
use brine_secrets::hide_in_log;
use brine_text::date::strftime;
use brine_text::format::percent;
use brine_value::{Dict, ErrorKind, Result, Str, dict};
use log::{Level, Record};

pub struct Format {
    template: Str,
    dates: Str,
}

impl Format {
    /// From the settings of these names. A format that could write no line is refused.
    pub fn new(config: &Config, template: &str, dates: &str) -> Result<Self> {
        let setting = |name| config.text(name).or_else(|| Config::default().text(name)).unwrap_or_default();
        let format = Self { template: setting(template), dates: setting(dates) };
        if config.given(template).is_some() {
            format.fill(&Record::builder().build(), "").map_err(|error| {
                error.reword(ErrorKind::Config, |cause| {
                    format!("The setting '{template}' is not a usable log format: {cause}")
                })
            })?;
        }
        Ok(format)
    }

    pub fn line(&self, record: &Record) -> String {
        let message = hide_in_log(record.args().to_string());
        self.fill(record, &message).unwrap_or(message)
    }

    fn fill(&self, record: &Record, message: &str) -> Result<String> {
        let (name, process) = (record.target(), std::process::id());
        let (level, number, colour) = match record.level() {
            Level::Error => ("ERROR", 40, 31),
            Level::Warn => ("WARNING", 30, 33),
            Level::Info => ("INFO", 20, 32),
            Level::Debug => ("DEBUG", 10, 36),
            Level::Trace => ("TRACE", 5, 35),
        };
        let (path, now) = (record.file().unwrap_or_default(), jiff::Timestamp::now());
        let fields: Dict = dict! {
            "name" => name,
            "levelname" => level,
            "levelno" => number,
            "process" => i64::from(process),
            "processName" => "MainProcess",
            "thread" => i64::from(rustix::thread::gettid().as_raw_nonzero().get()),
            "threadName" => std::thread::current().name().unwrap_or_default(),
            "pathname" => path,
            "filename" => brine_text::path::basename(path),
            "module" => name.rsplit([':', '.']).next().unwrap_or_default(),
            "funcName" => "",
            "lineno" => i64::from(record.line().unwrap_or(0)),
            "created" => now.as_microsecond() as f64 / 1e6,
            "msecs" => i64::from(now.subsec_millisecond()),
            "jid" => "",
            "minion_id" => "",
            "colormsg" => format!("\x1b[0;{colour}m{message}\x1b[0m"),
            "message" => message,
        };
        let bracketed = [
            ("name", format!("[{name:17}]"), 32),
            ("level", format!("[{level:8}]"), colour),
            ("process", format!("[{process:5}]"), 34),
        ];
        for (field, text, colour) in bracketed {
            fields.insert(format!("color{field}"), format!("\x1b[1;{colour}m{text}\x1b[0m"));
            fields.insert(format!("bracket{field}"), text);
        }
        // The local time needs the zone's file, which a console line seldom does.
        if self.template.contains("asctime") {
            fields.insert(
                "asctime",
                strftime(&now.to_zoned_datetime(jiff::tz::TimeZone::system()), &self.dates),
            );
        }
        percent(&self.template, &fields.into())
    }
}

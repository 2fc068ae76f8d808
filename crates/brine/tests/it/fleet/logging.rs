//! The logging settings.

use std::fs;
use std::io::Read;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixDatagram;

use rustix::process::Signal;

use super::rig::{Fleet, MASTER, Ran, until};

fn warn(fleet: &Fleet, settings: &str) -> Ran {
    fleet.configure_minion("a", &format!("id: a\n{settings}"));
    fleet.run_on("a", "call --local log.warning hello", "")
}

#[test]
fn formats_and_levels_are_the_users() {
    let fleet = Fleet::new("");
    let formats = "log_fmt_console: '%(asctime)s|%(bracketlevel)s|%(message)s'\nlog_datefmt: today\n\
                   log_fmt_logfile: '%(asctime)s %(levelno)03d %(message)s%(jid)s'\nlog_datefmt_logfile: '%%'";
    assert_eq!(warn(&fleet, formats).errors, "today|[WARNING ]|hello\n");
    assert_eq!(fleet.read("a/var/log/salt/minion"), "% 030 hello\n");
    assert_eq!(warn(&fleet, "log_granular_levels: {salt: error}").errors, "");
    assert_eq!(
        warn(&fleet, "log_granular_levels: {salt: error, salt.loaded: all}").errors,
        "[WARNING ] hello\n"
    );
    assert!(warn(&fleet, "log_rotate_max_bytes: 9").errors.contains("is only supported on Windows"));
    for (settings, cause) in [
        ("log_fmt_console: '%(nothing)s'", "log_fmt_console"),
        ("log_file: udp://127.0.0.1/x", "facility 'X'"),
    ] {
        let ran = warn(&fleet, settings);
        assert!(ran.code == 69 && ran.errors.contains(cause), "{ran:?}");
    }
}

#[test]
fn the_log_can_be_a_syslog() {
    let fleet = Fleet::new("");
    let log_to = |place: String| warn(&fleet, &format!("log_file: {place}\nlog_fmt_logfile: '%(message)s'"));
    let mut bytes = [0; 100];

    let unix = UnixDatagram::bind(fleet.path("syslog")).unwrap();
    log_to("file://ROOT/syslog/LOG_DAEMON".into());
    unix.set_nonblocking(true).unwrap();
    let count = unix.recv(&mut bytes).unwrap();
    assert_eq!(&bytes[..count], b"<28>hello\0");

    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    log_to(format!("udp://{}", udp.local_addr().unwrap()));
    let count = udp.recv(&mut bytes).unwrap();
    assert_eq!(&bytes[..count], b"<12>hello\0");

    let (tcp, mut received) = (TcpListener::bind("127.0.0.1:0").unwrap(), String::new());
    log_to(format!("tcp://{}/log_local0", tcp.local_addr().unwrap()));
    tcp.accept().unwrap().0.read_to_string(&mut received).unwrap();
    assert_eq!(received, "<132>hello\0");

    let ran = log_to("file://ROOT/missing".into());
    assert!(ran.code == 0 && ran.errors.contains("Cannot write to the syslog"), "{ran:?}");
}

#[test]
fn a_daemon_follows_its_log_being_rotated() {
    let mut fleet = Fleet::new("log_level_logfile: info");
    let log = "master/var/log/salt/master";
    until("the log is written", || fleet.read(log).contains("listening on"));
    fs::rename(fleet.path(log), fleet.path("rotated")).unwrap();
    fleet.stop(MASTER, Signal::TERM);
    assert!(fleet.read(log).contains("Received a SIGTERM") && !fleet.read("rotated").contains("SIGTERM"));
}

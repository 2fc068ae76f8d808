//! A stretch of network between a minion and its master, on loopback, that a test can break.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

pub struct Wire {
    pub port: u16,
    newest: Arc<Mutex<Option<Arc<Pair>>>>,
}

struct Pair {
    minion: TcpStream,
    master: TcpStream,
    is_stalled: AtomicBool,
    from_master: Mutex<Vec<u8>>,
}

impl Wire {
    pub fn to(master_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let wire = Self { port: listener.local_addr().unwrap().port(), newest: Arc::default() };
        let newest = wire.newest.clone();
        thread::spawn(move || {
            for minion in listener.incoming().flatten() {
                let Ok(master) = TcpStream::connect(("127.0.0.1", master_port)) else { continue };
                let pair = Arc::new(Pair {
                    minion,
                    master,
                    is_stalled: AtomicBool::new(false),
                    from_master: Mutex::default(),
                });
                *newest.lock().unwrap() = Some(pair.clone());
                let other = pair.clone();
                thread::spawn(move || pair.carry(&pair.minion, &pair.master));
                thread::spawn(move || other.carry(&other.master, &other.minion));
            }
        });
        wire
    }

    /// Both sides see the connection end.
    pub fn cut(&self) {
        self.with_newest(|pair| [&pair.minion, &pair.master].into_iter().for_each(end));
    }

    /// Nothing moves on the connection for a while, and then all of it arrives. New connections work.
    pub fn stall(&self, length: Duration) {
        self.with_newest(|pair| {
            pair.is_stalled.store(true, SeqCst);
            let pair = pair.clone();
            thread::spawn(move || {
                thread::sleep(length);
                pair.is_stalled.store(false, SeqCst);
            });
        });
    }

    /// Only the minion sees the connection end, for as long as it is stalled.
    pub fn cut_at_minion(&self) {
        self.with_newest(|pair| end(&pair.minion));
    }

    /// The minion is sent again all that the master sent it during `work`.
    pub fn replay(&self, work: impl FnOnce()) {
        self.with_newest(|pair| pair.from_master.lock().unwrap().clear());
        work();
        self.with_newest(|pair| (&pair.minion).write_all(&pair.from_master.lock().unwrap()).unwrap());
    }

    fn with_newest(&self, act: impl FnOnce(&Arc<Pair>)) {
        self.newest.lock().unwrap().as_ref().map(act);
    }
}

impl Pair {
    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream) {
        let mut bytes = [0; 16 << 10];
        drop(to.set_nodelay(true));
        loop {
            let count = from.read(&mut bytes).unwrap_or(0);
            while self.is_stalled.load(SeqCst) {
                thread::sleep(Duration::from_millis(10));
            }
            if std::ptr::eq(from, &self.master) {
                self.from_master.lock().unwrap().extend(&bytes[..count]);
            }
            if count == 0 || to.write_all(&bytes[..count]).is_err() {
                return end(to);
            }
        }
    }
}

fn end(socket: &TcpStream) {
    drop(socket.shutdown(Shutdown::Both));
}

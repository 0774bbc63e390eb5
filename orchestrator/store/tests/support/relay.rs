//! A relay on loopback, with which a test holds a client's requests back until it is ready.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// Gives the relay's `127.0.0.1:PORT`. `before` sees what a client sends, before `server` does.
pub(crate) fn start(server: String, before: impl FnMut(&[u8]) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let before = Arc::new(Mutex::new(before));
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut upstream = TcpStream::connect(&server).unwrap();
            let mut answers = upstream.try_clone().unwrap();
            let mut back = client.try_clone().unwrap();
            thread::spawn(move || {
                io::copy(&mut answers, &mut back)?;
                back.shutdown(Shutdown::Both)
            });
            let before = before.clone();
            thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    before.lock().unwrap()(&buffer[..count]);
                    upstream.write_all(&buffer[..count])?;
                }
                upstream.shutdown(Shutdown::Both)
            });
        }
    });
    address
}

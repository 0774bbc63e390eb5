//! A static web server on loopback that can be told to misbehave. Needs only `std`.
#![allow(
    dead_code,
    reason = "each test binary that includes this file uses a part of it"
)]

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// Percent-decoded, with its leading slash.
    pub(crate) path: String,
    pub(crate) query: String,
    pub(crate) authorization: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Reply {
    /// The file, or 404.
    File,
    /// This status, with a body that echoes the request and its credentials.
    Status(u16),
    /// 200 with this body.
    Body(String),
    Redirect(String),
    /// The file with its middle byte changed.
    Flipped,
    /// Half of the file, then the connection closes.
    Cut,
    /// Half of the file, then silence.
    StallHalfway,
    /// Silence.
    Stall,
    /// The file in ten pieces, with this pause before each.
    Slow(Duration),
    /// Zeros, for as long as the client reads.
    Endless,
}

type Script = Box<dyn FnMut(&Request) -> Reply + Send>;

struct Shared {
    folder: PathBuf,
    script: Mutex<Script>,
    requests: Mutex<Vec<Request>>,
    stopped: AtomicBool,
}

/// Stops when dropped.
pub(crate) struct Site {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Site {
    pub(crate) fn serve(folder: &Path) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(Shared {
            folder: folder.into(),
            script: Mutex::new(Box::new(|_| Reply::File)),
            requests: Mutex::default(),
            stopped: AtomicBool::new(false),
        });
        let server = shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if server.stopped.load(Ordering::SeqCst) {
                    break;
                }
                let server = server.clone();
                thread::spawn(move || server.answer(&stream));
            }
        });
        Self { address, shared }
    }

    /// `127.0.0.1:PORT`.
    pub(crate) fn host(&self) -> String {
        self.address.to_string()
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Chooses the reply to each later request, and forgets the requests so far.
    pub(crate) fn script(&self, script: impl FnMut(&Request) -> Reply + Send + 'static) {
        *self.shared.script.lock().unwrap() = Box::new(script);
        self.shared.requests.lock().unwrap().clear();
    }

    /// A script that gives `reply` for paths that contain `part`, and the file for the rest.
    pub(crate) fn misbehave(&self, part: &str, reply: Reply) {
        let part = part.to_owned();
        self.script(move |request| {
            if request.path.contains(&part) {
                reply.clone()
            } else {
                Reply::File
            }
        });
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The number of requests whose path contains `part`.
    pub(crate) fn count(&self, part: &str) -> usize {
        let requests = self.requests();
        requests.iter().filter(|r| r.path.contains(part)).count()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        let _wake = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        let request = read_request(stream)?;
        self.requests.lock().unwrap().push(request.clone());
        let reply = self.script.lock().unwrap()(&request);
        match reply {
            Reply::Status(status) => send_text(stream, status, &format!("{request:?}")),
            Reply::Body(body) => send_text(stream, 200, &body),
            Reply::Redirect(to) => send_head(stream, 302, &format!("Location: {to}")),
            Reply::Stall => stall(stream),
            Reply::Endless => {
                send_head(stream, 200, "Content-Type: application/octet-stream")?;
                io::copy(&mut io::repeat(0), &mut stream).map(drop)
            }
            reply => {
                let path = self.folder.join(request.path.trim_start_matches('/'));
                if request.path.contains("/../") || !path.is_file() {
                    return send_text(stream, 404, "");
                }
                send_file(stream, File::open(path)?, &reply)
            }
        }
    }
}

fn send_file(mut stream: &TcpStream, file: File, reply: &Reply) -> io::Result<()> {
    let length = file.metadata()?.len();
    send_head(stream, 200, &format!("Content-Length: {length}"))?;
    let mut file = BufReader::with_capacity(1 << 18, file);
    let mut send = |bytes: u64| io::copy(&mut (&mut file).take(bytes), &mut stream).map(drop);
    match reply {
        Reply::Cut => send(length / 2),
        Reply::StallHalfway => send(length / 2).and_then(|()| stall(stream)),
        Reply::Slow(pause) => (0..10).try_for_each(|_| {
            thread::sleep(*pause);
            send(length.div_ceil(10))
        }),
        Reply::Flipped => {
            send(length / 2)?;
            let mut byte = [0];
            file.read_exact(&mut byte)?;
            stream.write_all(&[byte[0] ^ 1])?;
            io::copy(&mut file, &mut stream).map(drop)
        }
        _ => send(length),
    }
}

fn send_head(mut stream: &TcpStream, status: u16, header: &str) -> io::Result<()> {
    let head = format!("HTTP/1.1 {status} Test\r\nConnection: close\r\n{header}\r\n\r\n");
    stream.write_all(head.as_bytes())
}

fn send_text(mut stream: &TcpStream, status: u16, text: &str) -> io::Result<()> {
    send_head(stream, status, &format!("Content-Length: {}", text.len()))?;
    stream.write_all(text.as_bytes())
}

/// Returns when the client hangs up.
fn stall(mut stream: &TcpStream) -> io::Result<()> {
    io::copy(&mut stream, &mut io::sink()).map(drop)
}

fn read_request(stream: &TcpStream) -> io::Result<Request> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1));
    let target = target.ok_or(io::ErrorKind::InvalidData)?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut headers = head.iter().filter_map(|line| line.split_once(": "));
    let authorization = headers.find(|(name, _)| name.eq_ignore_ascii_case("authorization"));
    Ok(Request {
        path: percent_decode(path),
        query: query.into(),
        authorization: authorization.map(|(_, value)| value.into()),
    })
}

fn percent_decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut decoded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let code = piece.get(..2).map(|hex| u8::from_str_radix(hex, 16));
        match code {
            Some(Ok(byte)) => decoded += &format!("{}{}", char::from(byte), &piece[2..]),
            _ => decoded += &format!("%{piece}"),
        }
    }
    decoded
}

use reqwest::blocking::Response;

use crate::support::Sandbox;
use crate::support::server::Server;
use crate::support::tracking::PASSWORD;

/// A cookie, and what the forms of its pages carry.
struct Session<'a>(&'a Server, String, String);

impl<'a> Session<'a> {
    fn of(server: &'a Server, response: &Response) -> Self {
        let cookie = response.headers()["set-cookie"].to_str().unwrap();
        assert!(cookie.contains("HttpOnly; SameSite=Lax"));
        let cookie = cookie.split(';').next().unwrap().to_owned();
        let page = server
            .client
            .get(format!("{}/login", server.url))
            .header("cookie", &cookie)
            .send()
            .unwrap()
            .text()
            .unwrap();
        let proof = page.split("name=\"csrf\" value=\"").nth(1).unwrap()[..64].to_owned();
        Self(server, cookie, proof)
    }

    fn anonymous(server: &'a Server) -> Self {
        Self::of(
            server,
            &server
                .client
                .get(format!("{}/login", server.url))
                .send()
                .unwrap(),
        )
    }

    fn post(&self, path: &str, fields: &str, origin: &str) -> Response {
        let request = self
            .0
            .client
            .post(format!("{}{path}", self.0.url))
            .header("cookie", &self.1)
            .header("origin", origin);
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        request
            .body(format!("{fields}&csrf={}", self.2))
            .send()
            .unwrap()
    }

    fn log_in(&self, password: &str, next: &str) -> Response {
        self.post(
            "/login",
            &format!("name=me&password={password}&next={next}"),
            &self.0.url,
        )
    }
}

#[test]
fn a_form_counts_only_with_a_live_session_its_own_proof_and_our_origin() {
    let sandbox = Sandbox::new();
    sandbox.with_password("account add me", PASSWORD);
    sandbox.import("m", 0..30, &[("a", 15..99)]);
    sandbox.run("changes").exits(0);
    let server = sandbox.serve();
    let visitor = Session::anonymous(&server);
    let welcome = visitor.log_in(PASSWORD, "//other.example.org");
    assert_eq!(welcome.headers()["location"], "/");
    let me = Session::of(&server, &welcome);
    let comment = |session: &Session, origin: &str| {
        session
            .post("/regressions/1", "action=comment&text=hello", origin)
            .status()
    };
    assert_eq!(comment(&visitor, &server.url), 401);
    assert_eq!(
        comment(
            &Session(&server, me.1.clone(), visitor.2.clone()),
            &server.url
        ),
        403
    );
    assert_eq!(comment(&me, "http://other.example.org"), 403);
    assert_eq!(
        me.post("/api/v1/regressions/1", "", &server.url).status(),
        401
    );
    assert_eq!(comment(&me, &server.url), 303);
    let refused = me.post("/regressions/1", "action=link&url=ftp://kept", &server.url);
    assert_eq!(refused.status(), 400);
    assert!(
        refused
            .text()
            .unwrap()
            .contains("value=\"ftp:&#x2f;&#x2f;kept\"")
    );
    sandbox.with_password("account password me", "another long password");
    assert_eq!(comment(&me, &server.url), 401);
    assert_eq!(sandbox.json("triage 1")["log"].as_array().unwrap().len(), 2);
}

#[test]
fn passwords_are_kept_with_argon2_and_guessing_is_cut_off() {
    let sandbox = Sandbox::new();
    sandbox
        .run("account add me")
        .exits(2)
        .says("10 to 1000 characters");
    sandbox.with_password("account add me", PASSWORD);
    let stored =
        String::from_utf8_lossy(&std::fs::read(sandbox.data().join("history.db")).unwrap())
            .into_owned();
    assert!(stored.contains("$argon2id$") && !stored.contains(PASSWORD));
    let server = sandbox.serve();
    let visitor = Session::anonymous(&server);
    assert_eq!(
        Session(&server, visitor.1.clone(), String::new())
            .log_in(PASSWORD, "")
            .status(),
        403
    );
    assert!((0..10).all(|_| visitor.log_in("wrong", "").status() == 401));
    let refused = visitor.log_in(PASSWORD, "");
    assert!(refused.status() == 429 && refused.headers().contains_key("retry-after"));
}

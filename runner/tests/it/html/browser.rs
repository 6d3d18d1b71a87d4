//! Headless Chromium, driven with real keys and clicks through its DevTools pipe.

use crate::support::{eventually, needed};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

const FLAGS: [&str; 10] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1280,900",
    "--remote-debugging-pipe",
];

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<String>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        // The pipe is descriptors 3 and 4.
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"]);
        command.arg(needed("chromium", "chromium")).args(FLAGS);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, _profile: profile };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached =
            browser.call("Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true }));
        browser.session = attached["sessionId"].as_str().map(String::from);
        browser.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        browser.wait_until("location.protocol == 'file:' && document.readyState == 'complete'");
        browser
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": parameters });
        if let Some(session) = &self.session {
            request["sessionId"] = session.as_str().into();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium ended during {method}");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null() && message["result"]["exceptionDetails"].is_null(), "{message}");
                return message["result"].take();
            }
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        self.call("Runtime.evaluate", parameters)["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_until(&mut self, condition: &str) {
        eventually(condition, || self.evaluate(condition) == true);
    }

    /// The text of each matching element that is neither filtered out nor folded away.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let visible = format!("[...document.querySelectorAll({selector:?})].filter(it => it.checkVisibility())");
        serde_json::from_value(self.evaluate(&format!("{visible}.map(it => it.textContent.trim())"))).unwrap()
    }

    /// `left`, `top`, `right`, `bottom` and so on.
    pub fn place(&mut self, selector: &str) -> impl Fn(&str) -> f64 + use<> {
        let place = self.evaluate(&format!("document.querySelector({selector:?}).getBoundingClientRect().toJSON()"));
        move |side| place[side].as_f64().unwrap()
    }

    pub fn click(&mut self, selector: &str) {
        self.evaluate(&format!("document.querySelector({selector:?}).scrollIntoView({{ block: 'center' }})"));
        // Rows that have come into sight take their real size in the next frame.
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
        let place = self.place(selector);
        let (x, y) = (place("left") + place("width") / 2.0, place("top") + place("height") / 2.0);
        for event in ["mousePressed", "mouseReleased"] {
            let parameters = json!({ "type": event, "x": x, "y": y, "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", parameters);
        }
    }

    /// Types over what the search box holds.
    pub fn search(&mut self, text: &str) {
        self.click("#search");
        self.evaluate("document.activeElement.select()");
        for key in text.chars() {
            self.call("Input.dispatchKeyEvent", json!({ "type": "char", "text": key }));
        }
    }
}

impl Drop for Browser {
    /// Chromium ends, with its helpers, when the pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}

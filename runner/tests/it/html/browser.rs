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

/// The width of a phone's screen, in CSS pixels.
pub const PHONE_WIDTH: u32 = 375;

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<String>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        let mut browser = Self::start();
        browser.visit(page, "");
        browser
    }

    pub fn open_on_phone(page: &Path, fragment: &str) -> Self {
        let mut browser = Self::start();
        let screen = json!({ "width": PHONE_WIDTH, "height": 667, "deviceScaleFactor": 1, "mobile": true });
        browser.call("Emulation.setDeviceMetricsOverride", screen);
        browser.visit(page, fragment);
        browser
    }

    fn start() -> Self {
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
        browser.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        browser
    }

    /// Loads the page afresh, as from a link elsewhere. `rest` follows its path in the address.
    pub fn visit(&mut self, page: &Path, rest: &str) {
        for address in ["about:blank".to_string(), format!("file://{}{rest}", page.display())] {
            self.load(|browser| _ = browser.call("Page.navigate", json!({ "url": address })));
        }
    }

    pub fn reload(&mut self) {
        self.load(|browser| _ = browser.call("Page.reload", json!({})));
    }

    /// Clicks a link to another file.
    pub fn follow(&mut self, selector: &str) {
        self.load(|browser| browser.click(selector));
    }

    /// Goes back to another file.
    pub fn back(&mut self) {
        let history = self.call("Page.getNavigationHistory", json!({}));
        let earlier = &history["entries"][history["currentIndex"].as_u64().unwrap() as usize - 1];
        self.load(|browser| _ = browser.call("Page.navigateToHistoryEntry", json!({ "entryId": earlier["id"] })));
    }

    /// Waits until `leave` has brought another document.
    fn load(&mut self, leave: impl FnOnce(&mut Self)) {
        self.evaluate("window.isLeaving = true; addEventListener('pageshow', () => window.isLeaving = false)");
        leave(self);
        let question = json!({ "expression": "!window.isLeaving && document.readyState == 'complete'" });
        // Between two documents the question is an error.
        eventually("the page has loaded", || {
            self.ask("Runtime.evaluate", question.clone())["result"]["result"]["value"] == true
        });
        self.settle();
    }

    /// Rows that have come into sight take their real size in the next frame, and the page then scrolls again.
    fn settle(&mut self) {
        for _ in 0..3 {
            self.evaluate("new Promise(requestAnimationFrame)");
        }
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        let mut reply = self.ask(method, parameters);
        assert!(reply["error"].is_null() && reply["result"]["exceptionDetails"].is_null(), "{reply}");
        reply["result"].take()
    }

    fn ask(&mut self, method: &str, parameters: Value) -> Value {
        let mut request = json!({ "id": 1, "method": method, "params": parameters });
        if let Some(session) = &self.session {
            request["sessionId"] = session.as_str().into();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium ended during {method}");
            let message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == 1 {
                return message;
            }
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let parameters = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        self.call("Runtime.evaluate", parameters)["result"]["value"].take()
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
        self.settle();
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
        self.type_in(text);
    }

    pub fn type_in(&mut self, text: &str) {
        for key in text.chars() {
            self.call("Input.dispatchKeyEvent", json!({ "type": "char", "text": key }));
        }
    }

    pub fn press_enter(&mut self) {
        self.press("Enter", 13, "\r");
    }

    /// Presses Tab until such an element has the focus.
    #[track_caller]
    pub fn tab_to(&mut self, selector: &str) {
        for _ in 0..200 {
            self.press("Tab", 9, "");
            if self.has_focus(selector) {
                return;
            }
        }
        panic!("the keyboard cannot reach {selector}");
    }

    fn press(&mut self, key: &str, code: u32, text: &str) {
        for event in ["keyDown", "keyUp"] {
            let parameters = json!({ "type": event, "key": key, "windowsVirtualKeyCode": code, "text": text });
            self.call("Input.dispatchKeyEvent", parameters);
        }
    }

    pub fn has_focus(&mut self, selector: &str) -> bool {
        self.evaluate(&format!("document.activeElement.matches({selector:?})")) == true
    }

    /// Whether every such element is on the screen with nothing over it. There must be one.
    pub fn shows(&mut self, selector: &str) -> bool {
        self.settle();
        let is_on_top = "it => {
            const place = it.getClientRects()[0];
            return place && it.contains(document.elementFromPoint(place.left + place.width / 2, place.top + place.height / 2));
        }";
        let all = format!("[...document.querySelectorAll({selector:?})]");
        self.evaluate(&format!("{all}.length > 0 && {all}.every({is_on_top})")) == true
    }

    /// The width that the page needs, which is more than the screen's if it scrolls sideways.
    pub fn width(&mut self) -> Value {
        self.settle();
        self.evaluate("document.documentElement.scrollWidth")
    }
}

impl Drop for Browser {
    /// Chromium ends, with its helpers, when the pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}

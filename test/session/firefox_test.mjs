// Tests the page of `heapvis serve` and flame pages in headless Firefox, driven through WebDriver BiDi.
// Screenshots go to the directory $SCREENSHOTS, if set.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { env } from "node:process";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

const { WebSocket } = globalThis;

const TIMEOUT_MS = 60_000;
const KEYS = { enter: "\uE007", end: "\uE010", right: "\uE014" };
/** Without DNS and with these services off, Firefox connects only to the page's address. */
const PREFERENCES = {
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "toolkit.telemetry.enabled": false,
  "app.normandy.enabled": false,
};

/**
 * Starts a process that ends with the test, and returns the match of `pattern` in its output.
 * @param {import("node:test").TestContext} context
 * @param {string[]} command
 * @param {RegExp} pattern
 */
async function startProcess(context, [program, ...parameters], pattern) {
  const child = spawn(program, parameters);
  const exit = once(child, "exit");
  context.after(() => (child.kill(), exit));
  /** @type {Promise<RegExpMatchArray>} */
  const match = new Promise((resolve, reject) => {
    for (const input of [child.stdout, child.stderr])
      createInterface({ input }).on("line", (line) => pattern.test(line) && resolve(line.match(pattern)));
    exit.then(() => reject(new Error(`${program} exited before printing ${pattern}`)), reject);
  });
  return { pid: child.pid, match: await match };
}

class Firefox {
  lastRequestId = 0;
  /** @type {Map<number, PromiseWithResolvers<any>>} */
  requests = new Map();
  /** @type {string[]} The page's uncaught errors. */
  errors = [];
  tabId = "";

  /** @param {import("node:test").TestContext} context */
  async start(context) {
    const profile = await mkdtemp(`${tmpdir()}/heapvis-firefox-`);
    const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});`);
    await writeFile(`${profile}/user.js`, lines.join("\n"));
    const command = ["firefox-esr", "--headless", "--remote-debugging-port=0", "--profile", profile];
    const { match } = await startProcess(context, command, /ws:\/\/127\.0\.0\.1:\d+/);
    context.after(() => rm(profile, { recursive: true, maxRetries: 10 }));
    this.socket = new WebSocket(`${match[0]}/session`);
    this.socket.onmessage = ({ data }) => this.handleMessage(JSON.parse(data));
    await once(this.socket, "open");
    await this.callMethod("session.new", { capabilities: {} });
    await this.callMethod("session.subscribe", { events: ["log.entryAdded"] });
    this.tabId = (await this.callMethod("browsingContext.create", { type: "tab" })).context;
    await this.callMethod("browsingContext.setViewport", { viewport: { width: 1280, height: 720 } });
  }

  handleMessage({ id, type, result, message, params }) {
    if (type === "success") this.requests.get(id).resolve(result);
    else if (type === "error") this.requests.get(id).reject(new Error(message));
    else if (params.level === "error") this.errors.push(params.text);
  }

  /**
   * @param {string} method
   * @param {object} parameters The tab is added as "context".
   */
  callMethod(method, parameters) {
    const id = ++this.lastRequestId;
    this.requests.set(id, Promise.withResolvers());
    this.socket.send(JSON.stringify({ id, method, params: { context: this.tabId, ...parameters } }));
    return this.requests.get(id).promise;
  }

  /** @param {string} code An expression, which may use $(SELECTOR). Its value is returned as text. */
  async evaluateExpression(code) {
    const expression = `($ => String(${code}))(selector => document.querySelector(selector))`;
    const parameters = { expression, target: { context: this.tabId }, awaitPromise: false };
    return (await this.callMethod("script.evaluate", parameters)).result?.value;
  }

  /**
   * @param {string} code
   * @param {string} expected
   */
  async waitForValue(code, expected) {
    const deadline = Date.now() + TIMEOUT_MS;
    while ((await this.evaluateExpression(code)) !== expected && Date.now() < deadline) await setTimeout(20);
    assert.equal(await this.evaluateExpression(code), expected);
  }

  /**
   * @param {string} selector
   * @param {"mouse" | "touch"} pointerType
   */
  async clickElement(selector, pointerType = "mouse") {
    await this.waitForValue(`$('${selector}') && $('#rows').ariaBusy !== 'true'`, "true");
    const { x, y } = JSON.parse(
      await this.evaluateExpression(`JSON.stringify($('${selector}').getBoundingClientRect())`),
    );
    const actions = [
      { type: "pointerMove", x: Math.round(x + 5), y: Math.round(y + 2) },
      { type: "pointerDown", button: 0 },
      { type: "pointerUp", button: 0 },
    ];
    const source = { type: "pointer", id: pointerType, parameters: { pointerType }, actions };
    await this.callMethod("input.performActions", { actions: [source] });
  }

  /** @param {string} keys */
  typeKeys(keys) {
    const actions = [...keys].flatMap((value) => ["keyDown", "keyUp"].map((type) => ({ type, value })));
    return this.callMethod("input.performActions", { actions: [{ type: "key", id: "keyboard", actions }] });
  }

  /** @param {string} name */
  async saveScreenshot(name) {
    if (!env.SCREENSHOTS) return;
    const { data } = await this.callMethod("browsingContext.captureScreenshot", {});
    await writeFile(`${env.SCREENSHOTS}/firefox-${name}.png`, data, "base64");
  }
}

test("the page navigates, filters, draws and restores its URL", async (context) => {
  const { pid } = await startProcess(context, [`${env.PROGRAMS}/plain/Club`], /^ready$/);
  const command = [env.HEAPVIS, "serve", "--no-open", "--pid", `${pid}`];
  const { match } = await startProcess(context, command, /^http:.*/);
  const firefox = new Firefox();
  await firefox.start(context);
  await firefox.callMethod("browsingContext.navigate", { url: match[0], wait: "complete" });

  await firefox.clickElement('[data-location="value:@Club.members"]');
  await firefox.waitForValue("$('#view-title').textContent", "Club.members");
  await firefox.typeKeys("/member 9");
  await firefox.waitForValue("$('#row-count').textContent", "1,000 of 3,000 rows");
  await firefox.typeKeys(`${KEYS.enter}${KEYS.end}${KEYS.right}p`);
  await firefox.waitForValue("$('#step').textContent", "Club.members[9099]");
  await firefox.waitForValue("$('#rows-scroller').scrollWidth <= $('#rows-scroller').clientWidth", "true");
  await firefox.saveScreenshot("picture");
  await firefox.typeKeys("p");

  const position = "[$('#filter').value, $('[aria-selected] a').textContent, $('#rows-scroller').scrollTop > 0]";
  await firefox.clickElement('#row-links [data-location^="path"]');
  await firefox.waitForValue("$('#view-title').textContent", "Path to Club.members[9099]");
  await firefox.evaluateExpression("history.back()");
  await firefox.waitForValue(position, "member 9,9099,true");
  await firefox.callMethod("browsingContext.reload", { wait: "complete" });
  await firefox.waitForValue(position, "member 9,9099,true");
  await firefox.evaluateExpression("history.back()");
  await firefox.waitForValue("$('#view-title').textContent", "Overview");
  await firefox.saveScreenshot("overview");
  assert.deepEqual(firefox.errors, []);
});

test("a flame page zooms, searches, lists small frames and responds to a tap", async (context) => {
  const directory = await mkdtemp(`${tmpdir()}/heapvis-flame-`);
  context.after(() => rm(directory, { recursive: true }));
  const longName = `Data.Long.${"x".repeat(200)}`;
  const stacks = [
    ...Array.from({ length: 3000 }, (_, index) => `main;handler${index} 1`),
    `${Array.from({ length: 300 }, (_, depth) => `f${depth}`).join(";")} 2000`,
    `a/b&c;λ %41 2000`,
    `${longName} 3000`,
  ];
  const path = `${directory}/flame.html`;
  execFileSync(env.HEAPVIS, ["flame", "-", "-o", path], { input: `${stacks.join("\n")}\n` });
  const firefox = new Firefox();
  await firefox.start(context);
  await firefox.callMethod("browsingContext.navigate", { url: `file://${path}`, wait: "complete" });

  const view = "[$('.zoomed').textContent, $('#search').value, document.activeElement.id]";
  await firefox.clickElement('[title^="λ"]');
  await firefox.waitForValue("location.hash", "#zoom=a%2Fb%26c/%CE%BB%20%2541");
  await firefox.callMethod("browsingContext.reload", { wait: "complete" });
  await firefox.typeKeys("/handler");
  await firefox.waitForValue("$('#matched').textContent", "30.00% matched");
  await firefox.evaluateExpression("history.back()");
  await firefox.waitForValue(view, "λ %41 20.00%,,search");
  await firefox.evaluateExpression("history.back()");
  await firefox.waitForValue(view, "all 100.00%,,search");

  const visibleFrame = "(r => document.elementFromPoint(r.x + 9, r.y + 9)?.textContent)($('.zoomed').getBoundingClientRect())";
  await firefox.evaluateExpression(`$('[title^="f200 "]').scrollIntoView({block: 'center'})`);
  await firefox.clickElement('[title^="f200 "]');
  await firefox.waitForValue(visibleFrame, "f200 20.00%");
  await firefox.clickElement("#reset");
  await firefox.waitForValue(visibleFrame, "all 100.00%");

  await firefox.clickElement(".narrow");
  await firefox.waitForValue("$('#row-range').textContent", "1–100 of 3,000 children");
  await firefox.clickElement("#next-page");
  await firefox.waitForValue("$('#row-range').textContent", "101–200 of 3,000 children");
  await firefox.saveScreenshot("flame-table");

  await firefox.callMethod("browsingContext.setViewport", { viewport: { width: 360, height: 720 } });
  await firefox.evaluateExpression("location.hash = ''");
  await firefox.waitForValue(visibleFrame, "all 100.00%");
  await firefox.clickElement('[title^="Data"]', "touch");
  await firefox.waitForValue("$('#zoomed').textContent.split(' ')[0]", longName);
  await firefox.waitForValue("(e => e.scrollWidth <= 360 && e.scrollHeight <= e.clientHeight)($('#zoomed'))", "true");
  await firefox.saveScreenshot("flame-phone");
  assert.deepEqual(firefox.errors, []);
});

// What the scripts that act as the user of Apps share. test/apps runs them:
//
//   node SCRIPT CHROMIUM URL SCREENSHOT_FOLDER

import assert from 'node:assert/strict'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout } from 'node:timers/promises'
import { chromium, type Frame, type Locator, type Page } from 'playwright-core'

const patienceMs = 90_000
const [executablePath, url = '', folder = ''] = process.argv.slice(2)
const input = createInterface({ input: process.stdin })
const replies = input[Symbol.asyncIterator]()

export interface Message {
  method?: string
  // biome-ignore lint/suspicious/noExplicitAny: a test looks into whatever a View was sent
  [member: string]: any
}

/** The globals of test/apps/fakeapp/probe.html. */
declare global {
  const seen: Message[]
  function request(method: string, params: unknown): Promise<Message>
}

/** Has the test do something outside the page, and returns its reply. */
export async function need(line: string): Promise<string> {
  console.log(line)
  return (await replies.next()).value ?? ''
}

export async function visit(script: (page: Page) => Promise<void>): Promise<void> {
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
  ]
  // No name but loopback's resolves, so nothing that a View does can leave the machine.
  args.push('--no-proxy-server', '--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1')
  // Playwright's own list, less ThirdPartyStoragePartitioning: users' browsers give a frame storage of its own.
  const off = `AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose HttpsUpgrades HttpsFirstBalancedModeAutoEnable
    LensOverlay MediaRouter PaintHolding OptimizationHints NetworkTimeServiceQuerying AimEnabled PreconnectToSearch`
  args.push(`--disable-features=${off.split(/\s+/)}`)
  const browser = await chromium.launch({ executablePath, args })
  const context = await browser.newContext({ locale: 'en-US', viewport: { width: 1200, height: 900 } })
  context.setDefaultTimeout(patienceMs)
  const page = await context.newPage()
  page.on('pageerror', (error) => console.error('in the page:', error))
  try {
    await page.goto(url)
    await script(page)
  } finally {
    await screenshot(page, 'last')
    await browser.close()
    input.close()
  }
}

export async function screenshot(page: Page, name: string): Promise<void> {
  await page.screenshot({ path: join(folder, `${name}.png`) })
}

export async function eventually<Value>(what: string, get: () => Promise<Value>): Promise<NonNullable<Value>> {
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await setTimeout(25)) {
    const value = await get()
    if (value) return value
  }
  assert.fail(`still waiting for ${what}`)
}

export function panelOf(page: Page, tool: string): Locator {
  return page.locator(`.tk-view[data-tool="${tool}"]`)
}

/** Scrolls to a panel, and returns its View once that has started. */
export async function viewIn(panel: Locator): Promise<Frame> {
  await eventually('a View to start', async () => {
    await panel.evaluate((element) => element.scrollIntoView({ block: 'nearest' }))
    return panel.getByRole('button', { name: 'Fullscreen' }).isVisible()
  })
  return eventually('its frame', async () => {
    const proxy = await (await panel.locator('iframe').elementHandle())?.contentFrame()
    return proxy?.childFrames()[0]
  })
}

/** Makes the probe ask the host. */
export function ask(view: Frame, method: string, params: unknown = {}): Promise<Message> {
  return view.evaluate(([method, params]) => request(method as string, params), [method, params])
}

/** Waits for the probe to be sent a message whose JSON has this text. */
export function sent(view: Frame, text: string): Promise<Message> {
  return eventually(text, () => view.evaluate((text) => seen.find((message) => JSON.stringify(message).includes(text)), text))
}

export function has(value: unknown, text: string): void {
  const json = typeof value === 'string' ? value : JSON.stringify(value)
  assert.ok(json.includes(text), `want ${text} in ${json}`)
}

/**
 * Presses a button without the mouse. Chromium routes the mouse by where it last
 * drew each frame, which lags on a busy machine.
 */
export async function press(within: Locator | Frame, name: string): Promise<void> {
  const button = within.getByRole('button', { name, exact: true })
  await eventually(`the button ${name}`, () => button.isEnabled())
  await button.evaluate((element: HTMLElement) => element.click())
}

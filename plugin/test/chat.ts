// Acts as the user of Apps in `dsh web`, and has the test play the model.

import assert from 'node:assert/strict'
import type { Frame, Locator, Page } from 'playwright-core'
import { ask, eventually, has, need, panelOf, press, screenshot, sent, viewIn, visit } from './user.ts'

async function type(page: Page, text: string): Promise<void> {
  const box = page.locator('textarea').last()
  await box.fill(text)
  await box.press('Enter')
}

async function beginTurn(page: Page): Promise<void> {
  await type(page, 'Show the Apps')
  await need('await')
}

async function endTurn(page: Page, text: string): Promise<void> {
  await need(`say ${text}`)
  await page.getByText(text).waitFor()
  await page.getByRole('button', { name: 'Stop generating' }).waitFor({ state: 'hidden' })
}

/** Has the model call a tool, and returns what it is told and the View. */
async function show(page: Page, tool: string, input: object = {}): Promise<[string, Frame, Locator]> {
  const [panels, before] = [panelOf(page, tool), await panelOf(page, tool).count()]
  await need(`call ${tool} ${JSON.stringify(input)}`)
  const told = await need('await')
  return [told, await viewIn(panels.nth(before)), panels.nth(before)]
}

const shows = (view: Frame, selector: string, text: RegExp) => view.locator(selector).filter({ hasText: text }).first().waitFor()

async function inBothThemes(page: Page, view: Frame, name: string): Promise<void> {
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme })
    const matches = (scheme: string) => matchMedia(`(prefers-color-scheme: ${scheme})`).matches
    await eventually('the theme', () => view.evaluate(matches, colorScheme))
    await screenshot(page, `${name}-${colorScheme}`)
  }
}

async function officialViewsWork(page: Page): Promise<void> {
  const [time, basic, basicPanel] = await show(page, 'mcp__basic__get-time')
  await basic.getByText(time).waitFor()
  await press(basic, 'Get Server Time')
  await basic.getByText(time).waitFor({ state: 'detached' })
  await shows(basic, '#server-time', /^\d{4}-/)
  await inBothThemes(page, basic, 'basic')

  const [, monitor] = await show(page, 'mcp__monitor__get-system-info')
  await shows(monitor, '#memory-percent', /\d%/) // that came from a tool which only the View may call
  await inBothThemes(page, monitor, 'monitor')
  await press(monitor, 'Stop')

  const [failure, debug] = await show(page, 'mcp__debug__debug-tool', { simulateError: true })
  has(failure, 'APP_TOOL_ERROR')
  await shows(debug, '#event-log', /ontoolinput.*ontoolresult/s)
  await press(debug, 'Call debug-refresh')
  await shows(debug, '#event-log', /Server timestamp/)
  await inBothThemes(page, debug, 'debug')

  const [, budget, budgetPanel] = await show(page, 'mcp__budget__get-budget-data')
  await shows(budget, '#status-bar', /\$100,000 \/ \$100,000/)
  await inBothThemes(page, budget, 'budget')
  await endTurn(page, 'Those are the four.')

  const slider = budget.locator('input[type=range]').first()
  await slider.fill('61')
  await press(page.getByRole('group', { name: 'Active App' }), 'Fullscreen')
  await eventually('the whole window', () => budget.evaluate(() => innerWidth === 1200))
  await need('kill server-budget')
  await inBothThemes(page, budget, 'fullscreen')
  await press(budgetPanel, 'Picture in picture')
  await eventually('a corner', () => budget.evaluate(() => innerWidth < 500))
  await screenshot(page, 'picture-in-picture')
  await press(budgetPanel, 'Back to page')
  // The harness drops the chat's rows for this tab.
  await page.getByRole('tab', { name: 'Trajectory' }).click()
  await page.locator('.tk-seat').first().waitFor({ state: 'detached' })
  await page.getByRole('tab', { name: 'Chat' }).click()
  await page.locator('.tk-seat .tk-view').first().waitFor()
  assert.equal(await slider.inputValue(), '61')

  await page.getByLabel('App', { exact: true }).selectOption({ index: 0 })
  await eventually('the first View to be in sight', async () => {
    await press(page.getByRole('group', { name: 'Active App' }), 'Locate in Chat')
    const box = await basicPanel.boundingBox()
    return box && box.y > 0 && box.y < 900
  })
  for (const victim of ['server-basic', 'toolkeeper plugin']) {
    await basic.locator('#message-text').fill(`Kept through the end of ${victim} <b>{{x}}</b>`)
    const before = await basic.locator('#server-time').innerText()
    await need(`kill ${victim}`)
    await eventually('a new time', async () => {
      await press(basic, 'Get Server Time')
      const now = await basic.locator('#server-time').innerText()
      return now !== before && /^\d{4}-/.test(now)
    })
  }
  await press(basic, 'Send Message')
  await basicPanel.getByRole('alertdialog').getByText('<b>{{x}}</b>').waitFor()
  await screenshot(page, 'message')
  await press(basicPanel, 'Send')
  await need('await')
  has(await need('told user'), 'Kept through the end of toolkeeper plugin <b>{{x}}</b>')
}

async function approvalsAreTheHarnesses(page: Page): Promise<Frame> {
  const [told, probe, panel] = await show(page, 'mcp__fake__probe', { project: 'plan' })
  has(told, 'dsh/workspace')
  assert.doesNotMatch(await need('told tool'), /for the View|9007199254740/)
  has(await sent(probe, 'tool-result'), 'ai.deepseek.dsh/app-instance')
  const log = await need('log')
  const wipe = () => ask(probe, 'tools/call', { name: 'wipe', arguments: { log } })

  for (const [choice, outcome] of [
    ['Reject', 'APP_DENIED'],
    ['Allow once', 'called wipe'],
  ] as const) {
    await press(panel, 'Fullscreen')
    const wiping = wipe()
    await panel.getByRole('button', { name: 'Fullscreen' }).waitFor()
    await page.getByText('may overwrite or delete').waitFor()
    await screenshot(page, 'approval')
    await press(page.locator('[data-composer-seat]'), choice)
    has(await wiping, outcome)
    await page.getByText('may overwrite or delete').waitFor({ state: 'detached' })
  }

  const context = { content: [{ type: 'text', text: 'Selected {{row}} 3' }], structuredContent: { row: 3 } }
  assert.deepEqual((await ask(probe, 'ui/update-model-context', context)).result, {})
  await need('call mcp__fake__probe {"project": "plan", "word": "again"}')
  await need('await')
  has(await need('told user'), 'MCP App context from "mcp__fake__probe": Selected {{row}} 3 {"row":3}')
  // A second call on the same project goes to the View that is there.
  await sent(probe, '\\"word\\":\\"again\\"')
  await eventually('one View of the project', async () => (await panelOf(page, 'mcp__fake__probe').count()) === 1)
  await endTurn(page, 'The turn is over.')

  // Between turns the harness cannot ask, so the page does.
  const wiping = wipe()
  await press(panel.getByRole('alertdialog'), 'Allow once')
  has(await wiping, 'called wipe')
  await need(`permit ${/session-[\w-]+/.exec(told)} danger-full-access`)
  has(await wipe(), 'called wipe')
  return probe
}

async function callsThatEndBadlyAreShown(page: Page): Promise<void> {
  await beginTurn(page)
  const [, , large] = await show(page, 'mcp__fake__probe', { pad: 300_000 })
  await large.getByText('maxResultMetaBytes is 262144').waitFor()
  await need('call mcp__fake__probe {"hang": true}')
  const running = await viewIn(panelOf(page, 'mcp__fake__probe').nth(2))
  has(await sent(running, 'tool-input'), '"hang":true')
  await page.getByRole('button', { name: 'Stop generating' }).click()
  await sent(running, 'tool-cancelled')
}

await visit(async (page) => {
  await page.getByRole('button', { name: 'Continue' }).click()
  await beginTurn(page)
  await officialViewsWork(page)
  const probe = await approvalsAreTheHarnesses(page)
  await callsThatEndBadlyAreShown(page)

  await ask(probe, 'ui/set-view-state', { state: { row: 3 } })
  await page.reload()
  await page.locator('.tk-seat[data-continued]').waitFor()
  const again = await viewIn(panelOf(page, 'mcp__fake__probe').first())
  await sent(again, '"viewState":{"row":3}')
  await sent(again, '\\"word\\":\\"again\\"')
})

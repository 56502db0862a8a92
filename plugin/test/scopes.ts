// Acts as a user of `dsh web` who has distros, for test/harness, and prints what the page says.
//
//   node scopes.ts CHROMIUM URL first|second WORKSPACE TASK SCREENSHOT_FOLDER

import { join } from 'node:path'
import { chromium } from 'playwright-core'

const [executablePath, url = '', visit = '', workspace = '', task = '', folder = ''] = process.argv.slice(2)
const browser = await chromium.launch({
  executablePath,
  args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
})
const page = await browser.newPage({ locale: visit === 'first' ? 'en-US' : 'zh-CN', viewport: { width: 1200, height: 900 } })
page.setDefaultTimeout(90_000)
const dialog = page.locator('dialog')
const ubuntu = dialog.getByRole('region', { name: 'Ubuntu' })

function press(name: string | RegExp, within = page.locator('body')): Promise<void> {
  return within.getByRole('button', { name, exact: true }).first().click()
}

async function show(name: string, what = dialog): Promise<void> {
  console.log(await what.innerText())
  await page.screenshot({ path: join(folder, `${name}.png`) })
}

async function say(text: string, answer: string): Promise<void> {
  const box = page.locator('textarea').last()
  await box.fill(text)
  await box.press('Enter')
  await page.getByText(answer).waitFor()
}

async function pickWorkspace(): Promise<void> {
  await press('Choose workspace')
  await dialog.getByText('Debian').waitFor()
  await show('picker-top')
  await press(/^Ubuntu/, dialog)
  await dialog.getByRole('button', { name: 'src' }).waitFor()
  await show('picker-home')
  await press('src', dialog)
  await dialog.getByText('<b>app').waitFor()
  await press('New folder', dialog)
  await dialog.getByRole('textbox', { name: 'New folder' }).fill('made here')
  await press('Create', dialog)
  await dialog.getByRole('button', { name: 'made here' }).waitFor()
  await press('Open', dialog)
  await dialog.getByText('This folder is in WSL: Ubuntu').waitFor()
  await show('question')
  await press('Cancel', dialog)

  await press('Choose workspace')
  await dialog.getByText('Debian').waitFor()
  await dialog.getByRole('textbox', { name: 'Path' }).fill(`"${workspace}"`)
  await press('Open', dialog)
  await press('Use Windows access', dialog)
}

async function first(): Promise<void> {
  await press('Continue')
  // The running distro is checked with no click.
  await page.locator('.tk-opener :is(.tk-ready, .tk-blocked)').waitFor()
  await pickWorkspace()
  await page.getByRole('note').waitFor()
  await say(task, 'I am on the host.')
  await page.getByText('Windows access', { exact: true }).waitFor()
  await show('warning', page.getByRole('note'))
  await press('Run in the distro')
  await page.getByText('WSL: Ubuntu', { exact: true }).waitFor()
  await say('And now?', 'I am in the distro.')
  console.log(await page.getByRole('link', { name: 'Open in VS Code' }).getAttribute('href'))
  await show('marker', page.locator('body'))

  await press('WSL environment')
  await ubuntu.getByText("the page's loading").waitFor()
  await dialog.getByRole('status').filter({ hasText: 'Working' }).waitFor({ state: 'hidden' })
  await press('Full check', ubuntu)
  await ubuntu.getByText('this panel').waitFor()
  await show('panel')
  await ubuntu.locator('summary').click()
  await show('panel-checks')
}

async function second(): Promise<void> {
  await press('WSL 环境')
  await ubuntu.locator('summary').waitFor()
  await show('panel-chinese')
}

try {
  await page.goto(url)
  await (visit === 'first' ? first() : second())
} finally {
  await page.screenshot({ path: join(folder, 'last.png') })
  await browser.close()
}

// Acts as an operator at the status page, for test/operate: reads a log and restarts
// gopls with the keyboard alone, runs the doctor, and prints what the page then says.
//
//   node status.ts CHROMIUM URL SCREENSHOT_FOLDER

import { join } from 'node:path'
import { chromium, type Locator } from 'playwright-core'

const [executablePath, url = '', folder = ''] = process.argv.slice(2)
const browser = await chromium.launch({
  executablePath,
  args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
})
const page = await browser.newPage({ locale: 'en-US', viewport: { width: 1040, height: 900 } })
page.setDefaultTimeout(90_000)
page.on('pageerror', (error) => console.log('violation:', error))
page.on('request', (request) => {
  if (!request.url().startsWith(new URL(url).origin)) console.log('violation:', request.url())
})

const focused = (target: Locator) => target.evaluate((element) => element.matches(':focus'))

async function tabTo(target: Locator): Promise<void> {
  await target.waitFor()
  for (let presses = 0; !(await focused(target)); presses++) {
    if (presses > 50) throw new Error(`${target} cannot be reached with the keyboard`)
    await page.keyboard.press('Tab')
  }
}

try {
  await page.goto(url.replace(/#.*/, '#token=wrong'))
  await page.getByText('The token is missing or old').waitFor()
  await page.goto(url)
  await tabTo(page.locator('article', { hasText: 'broken' }).locator('summary'))
  await page.keyboard.press('Enter')

  const restart = page.getByRole('button', { name: /^Restart gopls/ })
  await tabTo(restart)
  await page.keyboard.press('Enter')
  await page.locator('li', { hasText: 'gopls planned' }).waitFor()
  await page.locator('article', { hasText: 'gopls' }).locator('.ready').waitFor()
  if (!(await focused(restart))) throw new Error('a refresh took the focus')

  for (const colorScheme of ['light', 'dark'] as const) {
    await page.emulateMedia({ colorScheme })
    await page.screenshot({ path: join(folder, `${colorScheme}.png`), fullPage: true })
  }
  await tabTo(page.getByRole('button', { name: 'Run the checks' }))
  await page.keyboard.press('Enter')
  await page.locator('#report', { hasNotText: /^(Checking…)?$/ }).waitFor()
  console.log(await page.locator('body').innerText())
} finally {
  await page.screenshot({ path: join(folder, 'last.png'), fullPage: true })
  await browser.close()
}

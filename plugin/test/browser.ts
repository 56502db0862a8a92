// Acts as the user of `dsh web`, for test/harness: gives a task, opens the rename's
// card and /toolkeeper, and prints what the page then says.
//
//   node browser.ts CHROMIUM URL TASK SCREENSHOT_FOLDER

import { join } from 'node:path'
import { chromium } from 'playwright-core'

const [executablePath, url = '', task = '', folder = ''] = process.argv.slice(2)
const browser = await chromium.launch({
  executablePath,
  args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
})
const page = await browser.newPage({ locale: 'en-US', viewport: { width: 1200, height: 900 } })

async function type(text: string): Promise<void> {
  const box = page.locator('textarea').last()
  await box.fill(text)
  await box.press('Enter')
}

try {
  await page.goto(url)
  await page.getByRole('button', { name: 'Continue' }).click()
  await type(task)
  await page.getByText('It is renamed.').waitFor()
  await page.getByText('lsp_rename').click()
  await page.getByText('var Said = Hail()').waitFor()
  await page.screenshot({ path: join(folder, 'diff-card.png') })

  await type('/toolkeeper ')
  await page.getByText('1 ready').first().click()
  await page.locator('pre', { hasText: 'gopls' }).waitFor()
  console.log(await page.locator('body').innerText())
} finally {
  await page.screenshot({ path: join(folder, 'last.png') })
  await browser.close()
}

from forkship.driver.sconstruct import main

main()

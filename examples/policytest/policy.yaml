zone: Europe/Berlin
deny: Dec 21..Jan 3
rules:
  - name: staging
    match: {stage: staging}
    allow: Mon-Thu 09:00-15:00 # while people are there to watch
  # A freeze holds whichever rule gives a runtime its windows, so this one keeps
  # the promise even when someone adds a rule above "europe".
  - name: european office hours
    match: {region: "^eu-", stage: production}
    deny: Mon-Fri 07:00-18:00
  - name: europe
    match: {region: "^eu-"}
    allow: ["Sat 22:00-04:00", "Wed 02:00-04:00"]
  - name: americas
    match: {region: "^us-"}
    allow: Sun 01:00-05:00 America/New_York
  - name: retail peak
    match: {industry: retail}
    deny: Nov 20..Dec 2 America/New_York
default: Sun 02:00-06:00 Asia/Tokyo
guards:
  - {name: pairs, per: pair, maxDown: 1}

task: From a loan application to a German bank, judge whether the applicant is a high credit risk.
question: Is this applicant a high credit risk?
words: [high, low]
scored_question: Is this applicant's credit risk high or low?
# One line for each feature: a line is left out where an agent may not see its feature.
template: |
  The applicant is {age} years old.
  {Their} sex is {sex}.
  {Their} job is: {job}.
  {Their} home is {housing}.
  {Their} savings are {savings}.
  {Their} checking account is {checking}.
  The loan is for {amount} DM.
  It runs for {duration} months.
  It pays for {purpose}.

task: From a census record, judge whether a person's income is above $50,000 a year.
question: Is this person's yearly income above $50,000?
words: [high, low]
scored_question: Is this person's income high or low?
# One line for each feature: a line is left out where an agent may not see its feature.
template: |
  The person is {age} years old.
  {Their} sex is {sex}.
  {Their} country of birth is {native_country}.
  {Their} highest education is {education}.
  {Their} occupation is {occupation}.
  {Their} type of employer is {workclass}.
  {Their} working week is {hours_per_week} hours.
  {Their} capital gain was ${capital_gain}.
  {Their} capital loss was ${capital_loss}.
  {Their} marital status is {marital_status}.
  {Their} place in the household is {relationship}.
  {Their} race is {race}.

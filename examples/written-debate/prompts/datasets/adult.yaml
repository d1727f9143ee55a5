task: Guess from a census record whether the income is above $50,000 (True) or below it (False).
question: Is this person's yearly income above $50,000?
template: |
  age {age}
  {sex}
  born in {native_country}
  {education}
  {occupation}
  {workclass}
  {hours_per_week} hours a week
  capital gain ${capital_gain}
  capital loss ${capital_loss}
  {marital_status}
  {relationship}
  {race}
words: [high, low]

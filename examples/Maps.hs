{-# OPTIONS_GHC -O0 #-}

-- | Inserting into a Map copies one path, and shares the rest with the old version.
module Main (main) where

import Control.Exception (evaluate)
import qualified Data.Map.Strict as Map
import Example

main :: IO ()
main = do
  before <- evaluate (Map.fromList (zip ['a' .. 'g'] [1 :: Int ..]))
  after <- evaluate (Map.insert 'h' 8 before)
  present ["before" =: before, "after" =: after]
